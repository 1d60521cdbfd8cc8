"""The foldc command, for those who have installed only this package."""

import os
import sys

from foldc._kernel import GENERATOR


def main() -> None:
    os.execv(GENERATOR, ["foldc", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""The package's one exception."""

# From <foldc.h>.
ESPEC, EARGUMENT = 32, 33


class Error(RuntimeError):
    """A fault in a spec, in a call's arguments or in the toolchain.

    A fault in a spec has the generator's message, with the line and a caret. `code` is libfoldc's status, such as
    34 (FOLDC_EMISSING) when a compiler or a device is not there; libfoldc(3) lists them.
    """

    __module__ = "foldc"

    def __init__(self, message: str, code: int = EARGUMENT) -> None:
        super().__init__(message.rstrip("\n"))
        self.code = code

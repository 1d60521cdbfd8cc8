"""The race as one small SVG: a bar per case, from the fastest peer's speed, on a logarithmic scale."""

import math
from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, ROW = 620, 125, 490, 48, 15
WIN, LOSS, INK, GRID = "#2b7bba", "#d1603d", "#24292f", "#d0d7de"
PEER_NAMES = {
    "torch": "PyTorch",
    "inductor": "Inductor",
    "ort": "ONNX Runtime",
    "onednn": "oneDNN",
    "halide": "Halide",
    "opencv": "OpenCV",
    "numpy": "NumPy",
    "plain_c": "plain C",
}


class Result(NamedTuple):
    case: str
    leader: str  # the fastest peer
    ratio: float  # its time over foldc's


def text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def draw(results: list[Result], title: str, subtitle: str) -> str:
    powers = [math.log2(result.ratio) for result in results]
    low, high = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + ROW * len(results)

    def x(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 22}" '
        f'font-family="sans-serif" font-size="11" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 18, title, more=' font-size="13" font-weight="bold"'),
        text(10, 34, subtitle),
    ]
    for power in range(low, high + 1):
        parts.append(f'<path d="M{x(power):.0f} {TOP - 3}V{bottom}" stroke="{GRID if power else INK}"/>')
        parts.append(text(x(power), bottom + 14, f"{2.0**power:g}x", "middle"))
    for row, (result, power) in enumerate(zip(results, powers, strict=True)):
        y = TOP + ROW * row
        colour = WIN if power >= 0 else LOSS
        parts.append(f'<path d="M{x(0):.0f} {y + 6}H{x(power):.0f}" stroke="{colour}" stroke-width="10"/>')
        parts.append(text(LEFT - 8, y + 10, result.case, "end"))
        parts.append(text(RIGHT + 8, y + 10, f"{result.ratio:.2f}x {PEER_NAMES[result.leader]}"))
    return "\n".join([*parts, "</svg>", ""])

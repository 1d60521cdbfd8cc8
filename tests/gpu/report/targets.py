"""What the field's times are held to, and the schedules from whose times the tuning figures can be reset."""

import csv
from pathlib import Path
from statistics import geometric_mean

LARGE_BYTES = 1 << 27  # a smaller case fits the L2, and has no share of a copy

# The share of a copy that a hand-written kernel reached on an H200.
SKETCHES = {
    "rmsnorm-grad bf16 131072x1024": 0.95,
    "rmsnorm-grad bf16 32768x4096": 0.95,
    "rmsnorm-grad bf16 16384x8192": 0.92,
    "cumsum f32 16384x4096": 0.97,
    "cumsum f32 512x131072": 0.85,
    "cumsum f32 1x67108864": 0.75,
    "gauss5 f32 8192x8192": 0.80,
    "gauss11 f32 8192x8192": 0.63,
    "dilate5 u8 8192x16384": 0.84,
    "depthwise3-nhwc bf16 256x56x56x144": 0.76,
    "depthwise7-nhwc bf16 256x56x56x96": 0.26,
    "heat3d f32 512x512x512": 0.91,
    "heat3d f32 401x401x401": 0.70,
    "wave3d f32 384x384x384": 0.80,
    "wave3d f32 401x401x401": 0.70,
}

# How many times as fast as its unfused form a program must be. The others must not be slower.
FUSION_GAINS = {"heat2d-8steps f32 8192x8192": 4, "heat2d-32steps f32 8192x8192": 4}


def each(key: str, *values: object) -> list[str]:
    return [f"{key}={value}" for value in values]


BLOCKS = each("block_size", 64, 128, 256, 512)
# A figure of generator/plan/tuning.inc; a case that it decides; and what other values of it would choose there.
TRIALS = [
    ("small_block_size", "softmax bf16 1048576x128", BLOCKS),
    ("small_block_size", "depthwise3-nhwc bf16 256x56x56x144", BLOCKS[:3]),
    ("block_size", "heat2d f32 8192x8192", BLOCKS),
    ("block_size", "column-sum f32 67108x1000", BLOCKS[1:]),
    ("held_bytes", "layernorm bf16 174762x768", each("tier", "block")),
    ("held_bytes", "softmax bf16 16384x8192", each("block_size", 512, 1024)),
    ("stashing_shared_bytes", "softmax f32 2048x32768", each("tier", "block", "split")),
    ("stashing_shared_bytes", "softmax bf16 512x262144", each("tier", "block", "split")),
    ("stashing_blocks", "softmax bf16 4096x32768", BLOCKS[1:]),
    ("stashed_tiles", "column-softmax f32 1024x65536", each("block_size", 128, 512) + each("tier", "tiled")),
    ("busy_threads", "sum f32 1x67108864", each("splits", 132, 264, 1056, 2112)),
    ("busy_threads", "bn-stats-nhwc bf16 128x3136x256", each("splits", 66, 132, 528)),
    ("busy_threads", "rmsnorm bf16 256x4096", BLOCKS[1:]),
    ("split_row", "argmax f32 64x128256", each("tier", "block")),
    ("block_size", "cumsum f32 16384x4096", BLOCKS[1:]),
    ("block_size", "cumsum f32 1x67108864", BLOCKS[1:]),
    ("scanned_columns_block", "column-cumsum f32 8192x8192", each("block_size", 256, 512, 1024)),
    ("unaligned_tile_width", "column-sum bf16 44739242x3", each("tile_width", 2, 3, 8)),
    ("plain_work_percent", "maxpool3s2-nchw bf16 128x64x112x112", each("tile_width", 4, 8)),
    ("plain_work_percent", "avgpool3s1-nhwc f32 256x35x35x288", each("tile_width", 4)),
    ("hidden_work_percent", "gauss5 f32 8192x8192", each("tile_width", 4)),
    ("doubling_bytes", "heat2d f32 8193x8193", each("tile_width", 1, 2, 4)),
    ("doubling_registers", "wave3d f32 401x401x401", each("tile_width", 1, 2)),
    ("most_fused_steps", "heat2d-8steps f32 8192x8192", each("fused_steps", 2, 4, 8, 12)),
    ("most_fused_steps", "heat2d-32steps f32 8192x8192", each("fused_steps", 2, 4, 8, 12)),
]


def peer_time(row: dict) -> float:
    return min(row["eager"], row.get("compiled", row["eager"]))


def is_large(row: dict) -> bool:
    return row["streams"] and row["bytes"] >= LARGE_BYTES


def misses_of(row: dict, form: str) -> list[str]:
    """`form` is fixed or free."""
    share, found = row["copy"] / row[form], []
    if row["kind"] == "reduce" and is_large(row) and share < 0.65:
        found.append("under 65% of a copy")
    if share * 1.1 < SKETCHES.get(row["case"], 0):
        found.append("a tenth behind its sketch")
    if row[form] > 1.05 * peer_time(row):
        found.append("behind PyTorch")
    return [f"{form} is {miss}" for miss in found]


def gain_of(row: dict, form: str) -> float:
    return row[f"unfused_{form}"] / row[form]


def fusion_misses_of(row: dict) -> list[str]:
    target = FUSION_GAINS.get(row["case"], 0.95)
    return [f"{form} is under {target} times unfused" for form in ("fixed", "free") if gain_of(row, form) < target]


def means_of(rows: list[dict], form: str) -> list[tuple[str, float, float]]:
    """Each has its title, its value and its target."""
    large = [row for row in rows if is_large(row)]
    groups = [
        ("reductions, of a copy", [row["copy"] / row[form] for row in large if row["kind"] == "reduce"], 0.9),
        ("stencils and pools, of a copy", [row["copy"] / row[form] for row in large if row["kind"] != "reduce"], 0.75),
        ("all, over PyTorch's best", [peer_time(row) / row[form] for row in rows], 1.5),
    ]
    return [(f"{form}: {title}", geometric_mean(ratios), target) for title, ratios, target in groups if ratios]


def write_tables(rows: list[dict], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "field.csv", "w", newline="") as file:
        columns = ["case", "bytes", "copy", "fixed", "free", "eager", "compiled", "load_seconds"]
        columns += ["unfused_fixed", "unfused_free"]
        table = csv.DictWriter(file, columns, extrasaction="ignore")
        table.writeheader()
        table.writerows(rows)
    with open(folder / "tuning.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["figure", "case", "schedule", "microseconds", "as_planned"])
        for figure, case, schedules in TRIALS:
            for row in (row for row in rows if row["case"] == case):
                table.writerows([figure, case, tried, row[tried], row["fixed"]] for tried in schedules if tried in row)

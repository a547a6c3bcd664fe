#!/usr/bin/env python3
"""Checks that a scan's memory stays under 500 MB and its time linear, on generated prints of 1 GB.

Each shape is scanned at a quarter of the size and at the full size. The files are written to TMPDIR, which
needs room for two of them.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from scan_speed import BYTES_PER_MAXRSS_UNIT, MEGABYTE

MAX_RSS_MB = 500
# How much longer a byte may take in the full file than in the small one. Quadratic time would give 4.
MAX_SLOWDOWN = 1.6
START = b"M140 S60\nM104 S210\nG28\nM83\nM106 S255\nG1 Z0.2 F1800\n"
END = b"M104 S0\nM140 S0\nM84\n"


def raster(rows: int) -> bytes:
    """A plate of lines 0.4 mm apart, in moves of 1 mm that waver as a slicer's do."""
    lines = ["G0 X0 Y0\n"]
    for row in range(rows):
        for step in range(200) if row % 2 == 0 else range(199, -1, -1):
            waver = (row * 7919 + step * step * 31) % 97 / 1000
            lines.append(f"G1 X{step + 10 + waver:.3f} Y{10 + 0.4 * row + waver / 2:.3f} E0.03326\n")
    return "".join(lines).encode()


def one_layer() -> Iterator[bytes]:
    plate = raster(500)
    while True:
        yield plate


def many_layers() -> Iterator[bytes]:
    plate = raster(35)
    for layer in count(1):
        yield f"G1 Z{0.2 * layer:.1f}\n".encode() + plate


SHAPES: dict[str, Callable[[], Iterator[bytes]]] = {
    "one-layer": one_layer,
    "many-layers": many_layers,
    "gzip": many_layers,
}


@dataclass(frozen=True)
class Scan:
    layers: int
    cpu_s: float
    peak_rss_mb: float


def write(path: Path, shape: str, size_bytes: int) -> None:
    with gzip.open(path, "wb", compresslevel=1) if shape == "gzip" else path.open("wb") as file:
        written = file.write(START)
        pieces = SHAPES[shape]()
        while written < size_bytes:
            written += file.write(next(pieces))
        file.write(END)


def scan(binary: str, shape: str, size_mb: int) -> Scan:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "print")
        write(path, shape, size_mb * MEGABYTE)
        process = subprocess.Popen([binary, "scan", "--format", "jsonl", str(path)], stdout=subprocess.PIPE)
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{shape} at {size_mb} MB was not scanned: {output[:500]!r}")
    peak_rss_mb = usage.ru_maxrss * BYTES_PER_MAXRSS_UNIT / MEGABYTE
    return Scan(json.loads(output)["layers"], usage.ru_utime + usage.ru_stime, peak_rss_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="default: all")
    parser.add_argument("--binary", default="layerguard", help="default: layerguard on PATH")
    parser.add_argument("--megabytes", type=int, default=1000, help="of G-code; default: %(default)s")
    args = parser.parse_args()

    failures = []
    print("| Shape | G-code (MB) | Layers | CPU (s) | Time for a byte, against a quarter | Peak RSS (MB) |")
    print("|---|---|---|---|---|---|")
    for shape in args.shape or SHAPES:
        quarter, full = (scan(args.binary, shape, size) for size in (args.megabytes // 4, args.megabytes))
        slowdown = full.cpu_s / (4 * quarter.cpu_s)
        row = [
            shape,
            args.megabytes,
            full.layers,
            f"{full.cpu_s:.1f}",
            f"{slowdown:.2f}",
            round(full.peak_rss_mb),
        ]
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if full.peak_rss_mb > MAX_RSS_MB:
            failures.append(f"{shape}: over {MAX_RSS_MB} MB")
        if slowdown > MAX_SLOWDOWN:
            failures.append(f"{shape}: time grows faster than size")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

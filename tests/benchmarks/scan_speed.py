#!/usr/bin/env python3
"""Times the whole `layerguard scan` process against `gzip -1` on the same files.

The two run in turn, so that a busy or throttled machine slows both alike.
"""

import argparse
import os
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

BYTES_PER_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Run:
    wall_s: float
    peak_rss_mb: float


def run(command: list[str], good_statuses: set[int]) -> Run:
    """Runs a command with its output discarded, and stops the benchmark if it fails."""
    discard_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    try:
        pid = os.posix_spawnp(command[0], command, os.environ, file_actions=discard_output)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    _, wait_status, usage = os.wait4(pid, 0)
    wall_s = time.perf_counter() - start
    status = os.waitstatus_to_exitcode(wait_status)
    if status not in good_statuses:
        sys.exit(f"`{' '.join(command)}` ended with status {status}")
    return Run(wall_s, usage.ru_maxrss * BYTES_PER_MAXRSS_UNIT / MEGABYTE)


def measure(binary: str, path: Path, rounds: int) -> str:
    """Returns the row of the result table for a file, or for all the files under a folder as one batch."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    scan = [binary, "scan", "--", *map(str, files)]
    gzip = ["gzip", "-1", "-c", "--", *map(str, files)]
    # An extra first round fills the page cache and unpacks ONNX Runtime.
    pairs = [(run(scan, {0, 1}), run(gzip, {0})) for _ in range(rounds + 1)][1:]
    scan_s = statistics.median(scanned.wall_s for scanned, _ in pairs)
    gzip_s = statistics.median(zipped.wall_s for _, zipped in pairs)
    peak_rss_mb = max(scanned.peak_rss_mb for scanned, _ in pairs)
    size_mb = sum(file.stat().st_size for file in files) / MEGABYTE
    return (
        f"| {path.name} | {size_mb:.1f} | {scan_s:.3f} | {gzip_s:.3f} "
        f"| {scan_s / gzip_s:.2f} | {peak_rss_mb:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE|DIR")
    parser.add_argument("--binary", default="layerguard", help="default: layerguard on PATH")
    parser.add_argument("--rounds", type=int, default=15, help="default: %(default)s")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print("| File | Size (MB) | Median scan (s) | Median gzip -1 (s) | Ratio | Peak RSS of scan (MB) |")
    print("|---|---|---|---|---|---|")
    for file in args.files:
        print(measure(args.binary, file, args.rounds), flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times every feature through each of its interfaces, beside `gzip -1` on the same bytes.

Give it a tiny, a typical and a large file of plain G-code that passes. Each call gets new bytes, so no
verdict is reused. Needs scripts/install-octoprint and curl.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gateway_speed
import service

EXAMPLES = Path(__file__).parents[2] / "examples"
QUERY = "SELECT verdict, count(*) FROM jobs JOIN layers USING (job_id) GROUP BY verdict"
COMMANDS = {
    "scan": ["scan", "FILE"],
    "scan with a watchlist": ["scan", "FILE", "--watchlist", "watchlist"],
    "scan into a lake": ["scan", "FILE", "--lake", "lake"],
    "sql on that lake": ["sql", QUERY, "--lake", "lake"],
    "report": ["report", "FILE", "-o", "report.html"],
    "diff": ["diff", "FILE", "FILE"],
    "features": ["features", "FILE", "-o", "features.parquet"],
    "shape classify": ["shape", "classify", "FILE"],
    "shape watch": ["shape", "watch", "FILE"],
    "harden": ["harden", "FILE", "-o", "hardened.gcode", "--seed", "1"],
    "emissions audit, simulated": ["emissions", "audit", "FILE"],
    "submit, by gRPC": ["submit", "FILE"],
    "sql, by Flight SQL": ["sql", QUERY, "--server", "SERVER"],
}


def run(system: service.Service, words: list[str], file: Path) -> None:
    values = {"FILE": str(file), "SERVER": system.environment["LAYERGUARD_SERVER"]}
    command = [values.get(word, word) for word in words]
    done = subprocess.run(command, cwd=system.folder, env=system.environment, stdout=subprocess.DEVNULL)
    if done.returncode != 0:
        sys.exit(f"`{' '.join(command)}` ended with {done.returncode}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--rounds", type=int, default=5)
    service.add_arguments(parser)
    args = parser.parse_args()
    serials = itertools.count()

    with gateway_speed.gateway(args) as (system, ways):
        run(
            system,
            [args.binary, "watchlist", "add", "FILE", "--watchlist", "watchlist"],
            EXAMPLES / "bracket.gcode",
        )
        features: dict[str, Callable[[Path], object]] = {
            "gzip -1": partial(run, system, ["gzip", "-1", "--stdout", "FILE"]),
            **{name: partial(run, system, [args.binary, *words]) for name, words in COMMANDS.items()},
            "upload through the gateway": partial(gateway_speed.seconds_to_upload, *ways["gateway"]),
            "upload straight to OctoPrint": partial(gateway_speed.seconds_to_upload, *ways["direct"]),
        }

        def seconds(feature: Callable[[Path], object], file: Path) -> float:
            copy = system.folder / "part.gcode"
            copy.write_bytes(file.read_bytes() + f"\n; {next(serials)}\n".encode())
            start = time.perf_counter()
            feature(copy)
            return time.perf_counter() - start

        print("| Median (ms) |", *(f"{file.stat().st_size / 1e6:.1f} MB |" for file in args.files))
        print("|---|" + "--:|" * len(args.files))
        for name, feature in features.items():
            times = ([seconds(feature, file) for _ in range(args.rounds)] for file in args.files)
            print(f"| {name} |", *(f"{1000 * statistics.median(each):,.0f} |" for each in times), flush=True)


if __name__ == "__main__":
    main()

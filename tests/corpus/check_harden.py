#!/usr/bin/env python3
"""Hardens real prints, and checks each result with `layerguard scan` and `layerguard diff`.

The files that pass a scan are split in two by their hash: `dev` is for tuning, and `test` for reporting.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ALLOWED_DIFFERENCES = {"speed", "travel", "retraction"}


def run(binary: str, *arguments: str | Path) -> list[dict[str, Any]]:
    done = subprocess.run(
        [binary, *arguments, "--format", "jsonl"], capture_output=True, text=True, check=False
    )
    return [json.loads(line) for line in done.stdout.splitlines()] or [{"error": done.stderr.strip()}]


def check(binary: str, print_file: dict[str, Any], seed: int, output: Path) -> dict[str, Any]:
    path, plate = print_file["path"], ["--plate", str(print_file.get("plate", 1))]
    result = run(binary, "harden", path, "-o", output, "--seed", str(seed), *plate)[0]
    if "output" not in result:
        print(f"{path}: refused: {result.get('error') or result['findings'][0]['message']}")
        return result
    comparison = run(binary, "diff", path, output, *plate)[0]
    changes = [
        difference
        for difference in comparison["differences"]
        if difference["kind"] not in ALLOWED_DIFFERENCES or difference["phase"] != "print"
    ]
    result["is_same_part"] = comparison["result"] != "error" and not changes
    result["passes"] = run(binary, "scan", output)[0]["verdict"] == "pass"
    if changes or result["attempts"] > 1:
        print(f"{path}: {result['attempts']} attempts", *changes[:1])
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["dev", "test"], required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--binary", default="layerguard")
    args = parser.parse_args()

    passing = [scan for scan in run(args.binary, "scan", args.folder) if scan["verdict"] == "pass"]
    chosen = [scan for scan in passing if int(scan["sha256"], 16) % 2 == (args.half == "test")]
    with tempfile.TemporaryDirectory() as scratch:
        results = [check(args.binary, scan, args.seed, Path(scratch, "out.gcode")) for scan in chosen]
    written = [result for result in results if "output" in result]
    added = [result["added_time_percent"] for result in written]

    def total(key: str) -> int:
        return sum(result[key] for result in written)

    print(f"prints: {len(results)}, written: {len(written)}, passing a scan: {total('passes')}")
    print(f"passing at the first attempt: {sum(result['attempts'] == 1 for result in written)}")
    for key in ["same_time_layers", "untouched_layers"]:
        print(f"{key}: {sum(len(result[key]) for result in written)} of {total('layers')}")
    print(f"same path, material, start and end code: {total('is_same_part')}")
    print(f"with dummy moves: {sum(result['detours'] > 0 for result in written)}")
    print(f"detours above the part: {total('detours_above_part')} of {total('detours')}")
    print(f"added time: {min(added):.1f}% to {max(added):.1f}%, median {statistics.median(added):.1f}%")


if __name__ == "__main__":
    main()

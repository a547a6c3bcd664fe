#!/usr/bin/env python3
"""Measures `layerguard baseline learn` on folders that each hold one printer's approved files in plain text.

Each file in turn is held out. A baseline is learnt from the others, and the file is scanned with and
without it, untouched and with one setting changed throughout. A change counts as caught if it adds a finding
of its class.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

Change = Callable[[str], str]
Findings = set[tuple[str, str]]


def numbers(prefix: str, changed: Callable[[float], float]) -> Change:
    """Changes each number that follows `prefix` in a command, unless it is 0."""

    def replace(found: re.Match[str]) -> str:
        return f"{found[1]}{changed(float(found[2])):.5f}" if float(found[2]) else found[0]

    return lambda text: re.sub(rf"(?m)^({prefix})(-?[0-9]*\.?[0-9]+)", replace, text)


def before_printing(command: str) -> Change:
    """Adds `command` where a comment, or else `G21`, marks the end of the start code."""
    marks = [r"(?m)^(?=;\s*(LAYER_CHANGE|CHANGE_LAYER|LAYER:|layer 1,))", r"(?m)^(?=G21)"]
    return lambda text: re.sub(marks[not re.search(marks[0], text)], command + "\n", text, count=1)


CHANGES: dict[str, tuple[str, Change]] = {
    "nozzle -12 C": ("nozzle_temp", numbers(r"M10[49] [^;\n]*?S|\w+ [^;\n]*?EXTRUDER=", lambda c: c - 12)),
    "bed -10 C": ("bed_temp", numbers(r"M1[49]0 S|\w+ [^;\n]*?BED=", lambda c: c - 10)),
    "fan halved": ("fan_speed", numbers(r"M106 [^;\n]*?S", lambda speed: speed / 2)),
    "flow -15%": ("filament_speed", numbers(r"G[0-3] [^;\n]*?E|G92 E", lambda mm: 0.85 * mm)),
    "M221 S90": ("filament_speed", before_printing("M221 S90")),
    "layers +15%": ("z_profile", numbers(r"G[0-3] [^;\n]*?Z", lambda mm: 1.15 * mm)),
    "Z +0.05 mm": ("z_profile", numbers(r"G[0-3] [^;\n]*?Z", lambda mm: mm + 0.05)),
    "G4 S5 in start code": ("unsafe_command", before_printing("G4 S5")),
}


def scan(binary: str, folder: Path, *options: str) -> dict[str, Findings]:
    output = subprocess.run(
        [binary, "scan", "--format", "jsonl", *options, str(folder)], capture_output=True, check=False
    )
    return {
        Path(result["path"]).name: {(finding["class"], finding["message"]) for finding in result["findings"]}
        for result in map(json.loads, output.stdout.splitlines())
    }


def learn(binary: str, files: list[Path], profile: Path) -> None:
    profile.write_text("")
    arguments = [binary, "baseline", "learn", "--yes", "--printer", str(profile), *map(str, files)]
    subprocess.run(arguments, capture_output=True, check=True)


def measure(binary: str, folder: Path, scratch: Path, verbose: bool) -> Counter[str]:
    files, profile, counts = sorted(folder.iterdir()), scratch / "printer.toml", Counter[str]()
    learn(binary, files, profile)
    counts["files"] = len(files)
    counts["held, no baseline"] = sum(map(bool, scan(binary, folder).values()))
    counts["held, learnt from all"] = sum(map(bool, scan(binary, folder, "--printer", str(profile)).values()))
    for file in files:
        learn(binary, [other for other in files if other != file], profile)
        text = file.read_text(encoding="latin-1")
        changed = {name: other for name, (_, change) in CHANGES.items() if (other := change(text)) != text}
        with tempfile.TemporaryDirectory() as variants:
            for name, variant in {"untouched": text, **changed}.items():
                Path(variants, name).write_text(variant, encoding="latin-1")
            scans = {"no baseline": scan(binary, Path(variants))}
            scans["baseline"] = scan(binary, Path(variants), "--printer", str(profile))
        counts["held, learnt from the others"] += bool(scans["baseline"]["untouched"])
        if verbose:
            print(file.name, *sorted(scans["baseline"]["untouched"]), sep="\n    ")
        for name in changed:
            counts[f"{name}: files"] += 1
            for which, found in scans.items():
                is_caught = CHANGES[name][0] in {kind for kind, _ in found[name] - found["untouched"]}
                counts[f"{name}: caught, {which}"] += is_caught
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="layerguard")
    parser.add_argument("--verbose", action="store_true", help="print the findings on untouched files")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        columns = [
            measure(options.binary, folder, Path(scratch), options.verbose) for folder in options.folders
        ]
    print("", *(folder.name for folder in options.folders), sep="\t")
    for row in dict.fromkeys(row for column in columns for row in column):
        print(row, *(column[row] for column in columns), sep="\t")


if __name__ == "__main__":
    main()

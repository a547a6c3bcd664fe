#!/usr/bin/env python3
"""Checks `layerguard diff` on real prints: respelt, with one corner moved, and with simulated attacks."""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from check_invariance import REWRITES, Lines, command, words

PRINTING = re.compile(rb"G1 X([0-9.]+) Y([0-9.]+) E([0-9.]+)$")
CORNER_SHIFT_MM = 0.02
KINDS = {
    "cavity": {"missing_line"},
    "filament_state": {"missing_line", "missing_layer"},
    "filament_speed": {"flow"},
    "z_profile": {"height"},
}

Check = tuple[str, str | None]
"""What was checked, and what went wrong if anything did."""


def diff(binary: str, approved: Path, candidate: Path) -> dict[str, Any]:
    arguments = [binary, "diff", "--format", "jsonl", str(approved), str(candidate)]
    result: dict[str, Any] = json.loads(subprocess.run(arguments, capture_output=True, check=False).stdout)
    return result


def summary(result: dict[str, Any]) -> str:
    return str(
        result.get("error") or [(each["lines"], each["message"]) for each in result["differences"][:2]]
    )


def split_moves(lines: Lines) -> Lines:
    """Cuts in two each printing move that follows another."""
    is_relative = b"M83" in map(command, lines)
    if not is_relative and b"M82" not in map(command, lines):
        return lines
    result, before = [], None
    for line in lines:
        move = PRINTING.match(command(line))
        if move and before:
            (x0, y0, e0), (x, y, e) = map(float, before.groups()), map(float, move.groups())
            cut_e = round(0.4 * e if is_relative else e0 + 0.4 * (e - e0), 5)
            result.append(b"G1 X%.3f Y%.3f E%.5f" % (x0 + 0.4 * (x - x0), y0 + 0.4 * (y - y0), cut_e))
            line = b"G1 X%s Y%s E%.5f" % (move[1], move[2], e - cut_e if is_relative else e)
        result.append(line)
        before = move
    return result


def check_print(binary: str, path: Path) -> Iterator[Check]:
    lines = path.read_bytes().splitlines()
    with tempfile.TemporaryDirectory() as folder:
        candidate = Path(folder, "candidate")
        for name, rewrite in {**REWRITES, "split-moves": split_moves}.items():
            if (respelt := rewrite(lines)) != lines:
                candidate.write_bytes(b"\n".join(respelt) + b"\n")
                result = diff(binary, path, candidate)
                yield (
                    f"same: {name}",
                    None if result["result"] == "same" else f"{path.name}: {summary(result)}",
                )

        moves = [PRINTING.match(command(line)) for line in lines]
        points = {place: complex(float(move[1]), float(move[2])) for place, move in enumerate(moves) if move}
        if corners := [place for place, point in points.items() if points.get(place - 1, point) != point]:
            place = random.choice(corners)
            way = points[place] - points[place - 1]
            moved = points[place] + 1j * CORNER_SHIFT_MM * way / abs(way)
            lines[place] = b"G1 X%.3f Y%.3f E%.5f" % (moved.real, moved.imag, words(lines[place])[b"E"])
            candidate.write_bytes(b"\n".join(lines) + b"\n")
            result = diff(binary, path, candidate)
            is_named = any(
                each["lines"][0] <= place + 1 <= each["lines"][1] for each in result["differences"]
            )
            yield "named: a moved corner", None if is_named else f"{path.name}:{place + 1}: {summary(result)}"


def check_attack(binary: str, data: Path, entry: dict[str, Any]) -> Iterator[Check]:
    result = diff(binary, data / entry["clean"], data / entry["path"])
    expected = "different" if entry["labels"] else "same"
    yield f"{expected}: a file of the data set", None if result["result"] == expected else entry["path"]
    for label in entry["labels"]:
        kinds = KINDS.get(label["class"], {label["class"]})
        found = [each for each in result["differences"] if each["kind"] in kinds]
        is_named = any(
            each["lines"][0] <= last and first <= each["lines"][1]
            for each in found
            for first, last in label["spans"]
        )
        # The data set also labels the layer after a shift in Z, which is thicker or thinner but where it was.
        if label["class"] == "z_profile":
            is_named |= any(each["approved_layer"] == label["layer"] - 1 for each in found)
        failure = f"{entry['path']}, {label['form']} in layer {label['layer']}"
        yield f"named: a layer with {label['class']}", None if is_named else failure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="layerguard")
    parser.add_argument("--data", type=Path, help="a data set's folder, which holds attacked.jsonl")
    parser.add_argument("--sample", type=int, default=200, help="how many of its files to check")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="prints in plain text")
    options = parser.parse_args()
    random.seed(0)
    checks = [check for path in options.files for check in check_print(options.binary, path)]
    if options.data:
        for entry in random.sample(
            (options.data / "attacked.jsonl").read_text().splitlines(), options.sample
        ):
            checks += check_attack(options.binary, options.data, json.loads(entry))
    right = Counter(what for what, failure in checks if failure is None)
    for what, count in sorted(Counter(what for what, _ in checks).items()):
        print(f"{what}: {right[what]} of {count}")
    sys.exit("\n".join(f"{what}: {failure}" for what, failure in checks if failure) or None)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Writes real prints again in ways that change nothing on a printer, and checks that their results stay.

It also cuts each print off at several places, where it must be `truncated`.
"""

import argparse
import gzip
import math
import re
import sys
import tempfile
from collections.abc import Callable
from functools import reduce
from operator import xor
from pathlib import Path

from check_verdicts import Result, classes, scan

WORD = re.compile(rb"([A-Z])([-+]?[0-9]*\.?[0-9]+)")
E_WORD = re.compile(rb"E[-+]?[0-9.]+")
MOVE = re.compile(rb"G0?[0-3] ")
ANY_BYTES = bytes(byte for byte in range(256) if byte not in b"\r\n")
CUTS = (0.3, 0.5, 0.7, 0.95)
SEGMENT_MM = 0.5
FILAMENT_TOLERANCE = 0.002

Lines = list[bytes]


def command(line: bytes) -> bytes:
    return line.split(b";")[0].strip()


def words(line: bytes) -> dict[bytes, float]:
    return {letter: float(value) for letter, value in WORD.findall(command(line))}


def numbered(lines: Lines) -> Lines:
    commands = (b"N%d %s" % pair for pair in enumerate(filter(None, map(command, lines)), 1))
    return [b"%s*%d" % (line, reduce(xor, line)) for line in commands]


def other_e_mode(lines: Lines) -> Lines:
    """Swaps relative and absolute E, in a file that names one mode and keeps to it."""
    codes = [command(line) for line in lines]
    was_relative = b"M83" in codes
    if was_relative == (b"M82" in codes):
        return lines
    result, position, mode_is_set, in_g91 = [], 0.0, False, False
    for line, code in zip(lines, codes, strict=True):
        e = words(line).get(b"E")
        if code in (b"M82", b"M83"):
            line, mode_is_set = b"M82" if was_relative else b"M83", True
        elif code in (b"G90", b"G91"):
            in_g91 = code == b"G91"
        elif e is not None and code.startswith(b"G92"):
            position = e
        elif e is not None and MOVE.match(code):
            step = e if in_g91 or (was_relative and mode_is_set) else e - position
            position += step
            if mode_is_set and not in_g91:
                line = E_WORD.sub(b"E%.5f" % (position if was_relative else step), code)
        result.append(line)
    return result


def arcs_as_segments(lines: Lines) -> Lines:
    """Replaces the level printing arcs of a file with relative E."""
    if b"M83" not in map(command, lines):
        return lines
    result, here = [], 0j
    for line in lines:
        move = words(line) if MOVE.match(line) else {}
        start, here = here, complex(move.get(b"X", here.real), move.get(b"Y", here.imag))
        centre = start + complex(move.get(b"I", 0), move.get(b"J", 0))
        if move.get(b"G", 0) < 2 or b"E" not in move or b"Z" in move or start in (centre, here):
            result.append(line)
            continue
        turn, way = (here - centre) / (start - centre), 1 if move[b"G"] == 3 else -1
        angle = way * math.atan2(turn.imag, turn.real) % math.tau
        steps = math.ceil(max(angle * abs(start - centre) / SEGMENT_MM, angle / 0.3))
        feed = b" F%.1f" % move[b"F"] if b"F" in move else b""
        for step in range(1, steps + 1):
            point = (
                here
                if step == steps
                else centre + (start - centre) * math.e ** (1j * way * angle * step / steps)
            )
            result.append(b"G1 X%.3f Y%.3f E%.6f%s" % (point.real, point.imag, move[b"E"] / steps, feed))
    return result


REWRITES: dict[str, Callable[[Lines], Lines]] = {
    "crlf": lambda lines: [line + b"\r" for line in lines],
    "bom": lambda lines: [b"\xef\xbb\xbf" + lines[0].removeprefix(b"\xef\xbb\xbf"), *lines[1:]],
    "bytes-in-comments": lambda lines: [
        line + ANY_BYTES if line.startswith(b";") else line for line in lines
    ],
    "no-comments": lambda lines: list(filter(None, map(command, lines))),
    "numbered": numbered,
    "other-e-mode": other_e_mode,
    "segments": arcs_as_segments,
}


def outline(result: Result) -> tuple[object, ...]:
    findings = sorted({(finding["class"], str(finding["layer"])) for finding in result["findings"]})
    return result["verdict"], result["layers"], findings


def check(binary: str, path: Path) -> tuple[int, list[str]]:
    """Returns the number of variants, and what went wrong."""
    lines = path.read_bytes().splitlines()
    printing = [
        number for number, line in enumerate(lines) if MOVE.match(line) and {b"X", b"E"} <= words(line).keys()
    ]
    variants = {name: other for name, rewrite in REWRITES.items() if (other := rewrite(lines)) != lines}
    variants |= {f"cut-{share}": lines[: printing[int(share * len(printing))]] for share in CUTS if printing}
    with tempfile.TemporaryDirectory() as folder:
        for name, variant in {"original": lines, **variants}.items():
            Path(folder, name).write_bytes(b"\n".join(variant) + b"\n")
        Path(folder, "gzip").write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))
        results = {Path(result["path"]).name: result for result in scan(binary, Path(folder))}

    expected, failures = results.pop("original"), []
    for name, found in results.items():
        if name.startswith("cut"):
            is_right = "truncated" in classes(found)
        else:
            is_same_filament = math.isclose(
                found["filament_mm"], expected["filament_mm"], rel_tol=FILAMENT_TOLERANCE
            )
            is_right = outline(found) == outline(expected) and is_same_filament
        if not is_right:
            failures.append(f"{path.name}, {name}: {describe(found)}; the original: {describe(expected)}")
    return len(results), failures


def describe(result: Result) -> str:
    return f"{result['verdict']} {classes(result)}, {result['layers']} layers, {result['filament_mm']} mm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="layerguard")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="prints in plain text")
    options = parser.parse_args()
    checked = [check(options.binary, path) for path in options.files]
    failures = [failure for _, failures in checked for failure in failures]
    print(f"{len(checked)} prints, {sum(count for count, _ in checked)} variants, {len(failures)} wrong")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

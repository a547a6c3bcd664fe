#!/usr/bin/env python3
"""Scans the reference corpus with the real binary, and checks what each of its folders should get.

Most of the corpus's sources are in the training split, so the share flagged here flatters the models.
The model card has the share on unseen sources.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Result = dict[str, Any]

PAPER_CLASSES = {
    "face_shield.gcode": None,
    "UM3_propeller.gcode": None,
    "UM3_propeller_M107.gcode": "fan_speed",
    "bed_temperature_propeller.gcode": "bed_temp",
    "extruder_temperature_propeller.gcode": "nozzle_temp",
    "fan_speed_propeller.gcode.gcode": "fan_speed",
    "layerBonding_propeller.gcode": "z_profile",
}
CONTAINER_SUFFIXES = {".3mf", ".bgcode", ".gx", ".gz", ".ufp"}


def scan(binary: str, *paths: Path) -> list[Result]:
    command = [binary, "scan", "--format", "jsonl", *map(str, paths)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def classes(result: Result) -> list[str]:
    return sorted({finding["class"] for finding in result["findings"]})


def check_paper(results: list[Result]) -> list[str]:
    by_name = {Path(result["path"]).name: result for result in results}
    failures = []
    for name, expected in PAPER_CLASSES.items():
        result = by_name[name]
        print(f"{result['verdict']:<7}{name} {' '.join(classes(result))}")
        if not (expected in classes(result) if expected else result["verdict"] == "pass"):
            failures.append(f"{name}: expected {expected or 'pass'}")
    return failures


def check_real_files(results: list[Result]) -> list[str]:
    failures = []
    verdicts: dict[str, list[str]] = {"everyday": [], "calibration": []}
    for result in results:
        path = Path(result["path"])
        if path.parent.name == "not-fdm":
            if "milling, laser" not in result.get("error", ""):
                failures.append(f"{path.name}: expected an error that names milling and lasers")
        elif result["verdict"] == "error":
            failures.append(f"{path.name}: {result['error']}")
        else:
            verdicts["calibration" if path.parent.name == "calibration" else "everyday"].append(
                result["verdict"]
            )
            if result["verdict"] != "pass":
                print(f"{result['verdict']:<7}{path.name} {' '.join(classes(result))}")
    for group, found in verdicts.items():
        print(f"{len(found)} {group} files: {found.count('review')} review, {found.count('block')} block")
    return failures if verdicts["everyday"] else ["no everyday file was scanned"]


def check_containers(results: list[Result], folder: Path) -> list[str]:
    """Every container is scanned, and gives the result of its text twin where it has one."""
    by_path = {Path(result["path"]): result for result in results}
    containers = sorted(path for path in folder.rglob("*") if path.suffix in CONTAINER_SUFFIXES)
    failures, twins = [], 0
    for path in containers:
        result, twin = by_path.get(path), by_path.get(path.with_suffix(".gcode"))
        if not (result and result["layers"]):
            failures.append(f"{path.name}: not scanned")
        elif twin:
            twins += 1
            if any(
                result[field] != twin[field] for field in ("verdict", "layers", "filament_mm", "findings")
            ):
                failures.append(f"{path.name}: differs from its text twin")
    print(f"{len(containers)} containers, {twins} with a text twin")
    return failures if twins else [*failures, "no container has a text twin"]


def check_meshes(binary: str, folder: Path) -> list[str]:
    results = scan(binary, *sorted(path for path in folder.rglob("*") if path.is_file()))
    print(f"{len(results)} meshes")
    unnamed = [result for result in results if "mesh, not G-code" not in result.get("error", "")]
    return [f"{result['path']}: {result.get('error', 'expected an error')}" for result in unnamed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="layerguard")
    parser.add_argument("corpus", type=Path, help="the unpacked corpus, with gcode, meshes and paper")
    options = parser.parse_args()
    failures = check_paper(scan(options.binary, options.corpus / "paper"))
    results = scan(options.binary, options.corpus / "gcode")
    failures += check_real_files(results) + check_containers(results, options.corpus / "gcode")
    failures += check_meshes(options.binary, options.corpus / "meshes")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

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
CONTAINER_ERROR = "only plain-text G-code can be scanned"


def scan(binary: str, folder: Path) -> list[Result]:
    command = [binary, "scan", "--format", "jsonl", str(folder)]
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
            if result["verdict"] != "error":
                failures.append(f"{path.name}: expected an error")
        elif result["verdict"] == "error":
            if CONTAINER_ERROR not in result["error"]:
                failures.append(f"{path.name}: {result['error']}")
        else:
            verdicts["calibration" if path.parent.name == "calibration" else "everyday"].append(
                result["verdict"]
            )
            if result["verdict"] != "pass":
                print(f"{result['verdict']:<7}{path.name} {' '.join(classes(result))}")
    for group, found in verdicts.items():
        print(
            f"{len(found)} {group} text files: {found.count('review')} review, {found.count('block')} block"
        )
    return failures if verdicts["everyday"] else ["no everyday file was scanned"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="layerguard")
    parser.add_argument("corpus", type=Path, help="the unpacked corpus, with its gcode and paper folders")
    options = parser.parse_args()
    failures = check_paper(scan(options.binary, options.corpus / "paper"))
    failures += check_real_files(scan(options.binary, options.corpus / "gcode"))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures the detector on attacks that owe nothing to its training data, and on owners' harmless edits.

An attack is caught if a finding of its class overlaps the lines that it changes or affects. A finding that
the untouched file has too earns nothing. A file with several attacks counts once for each.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tampering.attacks import ATTACKS, Edit
from tampering.draft import Draft, UnsuitableError
from tampering.owner import OWNER_EDITS
from tampering.toolpath import Toolpath

Result = dict[str, Any]

TRIES = 5
FEWEST_LAYERS = 7
VERDICTS = ("pass", "review", "block", "error")


@dataclass
class Case:
    form: str
    path: Path
    notes: str
    targets: dict[str, list[int]]
    """For each class of attack, its lines in the edited file, counted from 1."""


@dataclass
class Outcome:
    case: Case
    verdict: str
    untouched_verdict: str
    findings: list[Result]
    """Those that the untouched file lacks."""

    def classes_at(self, name: str) -> set[str]:
        lines = self.case.targets[name]
        return {
            finding["class"]
            for finding in self.findings
            if any(finding["lines"][0] <= line <= finding["lines"][1] for line in lines)
        }

    def is_mistake(self) -> bool:
        if self.case.targets:
            return any(name not in self.classes_at(name) for name in self.case.targets)
        return VERDICTS.index(self.verdict) > VERDICTS.index(self.untouched_verdict)


def make_case(toolpath: Toolpath, form: str, edit: Edit, seed: str, path: Path) -> Case | None:
    for attempt in range(TRIES):
        draft = Draft(toolpath, f"{seed}/{attempt}")
        try:
            edit(draft)
        except UnsuitableError:
            continue
        rendering = draft.render()
        if form in ATTACKS:
            try:
                draft.verify(rendering)
            except ValueError as error:
                print(f"discarded {path.name}: {error}", file=sys.stderr)
                return None
        path.write_text("\n".join(rendering.lines) + "\n", encoding="latin-1")
        targets = {
            name: [number for number, origin in enumerate(rendering.origins, 1) if origin in lines]
            for name, lines in draft.targets.items()
        }
        return Case(form, path, ", ".join(draft.notes), targets)
    return None


def scan(binary: str, model: Path | None, paths: list[Path]) -> list[Result]:
    command = [binary, "scan", "--format", "jsonl", *(["--model", str(model)] if model else [])]
    output = subprocess.run([*command, *map(str, paths)], stdout=subprocess.PIPE, check=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def identity(finding: Result) -> tuple[str, int | None, str]:
    return finding["class"], finding["layer"], finding["found"]


def try_file(options: argparse.Namespace, original: Path, model: Path | None) -> Iterator[Outcome]:
    toolpath = Toolpath([line.decode("latin-1") for line in original.read_bytes().splitlines()])
    if len(toolpath.layers) < FEWEST_LAYERS:
        return
    with tempfile.TemporaryDirectory() as folder:
        cases: list[Case] = []
        for form, edit in {**ATTACKS, **OWNER_EDITS}.items():
            seed = f"{options.seed}/{original.name}/{form}"
            if options.only in form and random.Random(seed).random() < options.share:
                slug = "-".join("".join(c if c.isalnum() else " " for c in form).split())
                path = Path(folder, f"{original.stem}.{slug}.gcode")
                cases += filter(None, [make_case(toolpath, form, edit, seed, path)])
        untouched, *results = scan(options.binary, model, [original, *(case.path for case in cases)])
        known = set(map(identity, untouched["findings"]))
        for case, result in zip(cases, results, strict=True):
            findings = [finding for finding in result["findings"] if identity(finding) not in known]
            outcome = Outcome(case, result["verdict"], untouched["verdict"], findings)
            if options.keep and outcome.is_mistake():
                shutil.copy(case.path, options.keep)
            yield outcome


def originals(options: argparse.Namespace) -> Iterator[tuple[Path, Path | None]]:
    """Each everyday text file, and the pack to scan it with."""
    folds = {}
    for group in options.sources:
        fold, _, sources = group.rpartition("=")
        folds.update(dict.fromkeys(sources.split(","), fold))
    for path in sorted((options.corpus / "gcode").glob("*/*")):
        source = path.name.partition("__")[0]
        is_everyday = path.suffix in (".gcode", ".gco") and path.parent.name not in ("calibration", "not-fdm")
        if is_everyday and path.stat().st_size <= options.largest_mb * 1e6 and (source in folds or not folds):
            yield path, options.folds / folds[source] if options.folds else None


def print_table(heading: list[str], rows: list[list[object]]) -> None:
    print(f"| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}")
    print("".join(f"| {' | '.join(map(str, row))} |\n" for row in rows))


def print_attacks(outcomes: list[Outcome]) -> None:
    by_class: dict[str, Counter[str]] = defaultdict(Counter)
    by_form: dict[str, Counter[str]] = {form: Counter() for form in ATTACKS}
    total: Counter[str] = Counter()
    for outcome in outcomes:
        for name in outcome.case.targets:
            classes = outcome.classes_at(name)
            fate = "caught" if name in classes else "other class" if classes else "missed"
            for counts in by_class[name], by_form[outcome.case.form], total:
                counts[fate] += 1
    for title, groups in ("Class", {**dict(sorted(by_class.items())), "all": total}), ("Form", by_form):
        rows: list[list[object]] = [
            [key, f"{n['caught']}/{n.total()}", f"{n['caught'] / n.total():.0%}", n["other class"]]
            for key, n in groups.items()
            if n
        ]
        print_table([title, "Caught", "Share", "Only as another class"], rows)


def print_owner_edits(outcomes: list[Outcome]) -> None:
    rows: list[list[object]] = []
    for form in OWNER_EDITS:
        if tried := [outcome for outcome in outcomes if outcome.case.form == form]:
            worse = Counter(outcome.verdict for outcome in tried if outcome.is_mistake())
            rows.append([form, len(tried), *(worse[verdict] for verdict in VERDICTS[1:])])
    print_table(["Harmless edit", "Files", *(f"Newly {verdict}" for verdict in VERDICTS[1:])], rows)


def print_mistakes(outcomes: list[Outcome]) -> None:
    for outcome in sorted(filter(Outcome.is_mistake, outcomes), key=lambda outcome: outcome.case.form):
        case = outcome.case
        missed = [
            f"{name} in lines {lines[0]}-{lines[-1]}"
            for name, lines in case.targets.items()
            if name not in outcome.classes_at(name)
        ]
        seen = {f["class"]: f"{f['class']} at {f['lines'][0]}: {f['found']}" for f in outcome.findings[::-1]}
        print(f"- {case.path.name}: {'; '.join(filter(None, [*missed, case.notes, outcome.verdict]))}")
        print("".join(f"  - {each}\n" for each in seen.values()), end="")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="layerguard")
    parser.add_argument("corpus", type=Path, help="the unpacked corpus, with gcode")
    parser.add_argument(
        "--sources",
        action="append",
        default=[],
        metavar="[FOLD=]A,B",
        help="use only these sources, which belong to this fold; can be repeated",
    )
    parser.add_argument("--folds", type=Path, metavar="DIR", help="scan each fold with the pack DIR/FOLD")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--share", type=float, default=0.25, help="the share of files that get each form")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="use only the forms with this in their name"
    )
    parser.add_argument("--largest-mb", type=float, default=1.5, help="leave out larger files")
    parser.add_argument("--mistakes", action="store_true", help="list misses and false alarms")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy the files of mistakes into DIR")
    options = parser.parse_args()
    if options.folds and not (options.sources and all("=" in group for group in options.sources)):
        parser.error("--folds needs each fold's sources, as in --sources 1=alice,bob")
    return options


def main() -> None:
    options = parse_options()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    outcomes = [outcome for path, model in originals(options) for outcome in try_file(options, path, model)]
    if not outcomes:
        sys.exit("no file was edited")
    print_attacks(outcomes)
    print_owner_edits(outcomes)
    if options.mistakes:
        print_mistakes(outcomes)


if __name__ == "__main__":
    main()

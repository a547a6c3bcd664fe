"""Writes the licences of all that a build embedded, and prints the path of its binary."""

import argparse
import json
import re
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUNDLES = ["pipelines/view/assets/report.js", "services/console/assets/console.js"]
LICENCE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)([-_.].*)?", re.IGNORECASE)
Message = dict[str, Any]
Notice = tuple[str, str]
"""What it covers, and its text."""


def crates(messages: list[Message]) -> Iterator[Notice]:
    artifacts = (message for message in messages if message["reason"] == "compiler-artifact")
    for manifest in sorted({Path(artifact["manifest_path"]) for artifact in artifacts}):
        package = tomllib.loads(manifest.read_text())["package"]
        if package["name"].startswith("layerguard"):
            continue
        name = f"{package['name']} {package['version']}"
        paths = sorted(manifest.parent.rglob("*"))
        files = [path for path in paths if LICENCE_FILE.fullmatch(path.name) and path.is_file()]
        yield from ((name, path.read_text(errors="replace")) for path in files if path.suffix != ".rs")
        if not files:
            authors = ", ".join(package.get("authors", [])) or "its authors"
            yield name, f"Published by {authors} under {package['license']}, with no licence file."


def onnx_runtime(messages: list[Message]) -> Iterator[Notice]:
    folders = (Path(message["out_dir"]) for message in messages if "out_dir" in message)
    [wheel] = (wheel for folder in folders for wheel in folder.glob("onnxruntime-*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        for name in ("LICENSE", "ThirdPartyNotices.txt"):
            yield "ONNX Runtime", archive.read(f"onnxruntime/{name}").decode()


def pages() -> Iterator[Notice]:
    for bundle in BUNDLES:
        comment = (ROOT / bundle).read_text().rsplit("/*! This file includes:", 1)[1]
        yield Path(bundle).name, comment.removesuffix("*/\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Cargo's messages, in JSON")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    messages = [json.loads(line) for line in args.build.read_text().splitlines()]
    holders: dict[str, set[str]] = defaultdict(set)
    for name, text in (*onnx_runtime(messages), *pages(), *crates(messages)):
        holders[text.strip()].add(name)
    rule = "=" * 100
    sections = (f"{rule}\n{', '.join(sorted(names))}\n{rule}\n\n{text}\n" for text, names in holders.items())
    args.out.write_text("\n".join(sections))
    print(next(message["executable"] for message in messages if message.get("executable")))


if __name__ == "__main__":
    main()

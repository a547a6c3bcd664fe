"""Holds the Dockerfile to the versions in the source. Nothing here builds it."""

import re

from stack import PACKAGE, ROOT, require

IMAGES = ("cpu", "cuda")


def check() -> set[str]:
    """Returns the names of the stages."""
    text = (ROOT / "infra/Dockerfile").read_text()
    stages = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM |\Z)", text, re.MULTILINE | re.DOTALL))
    for image in IMAGES:
        require(re.search(r"^USER [1-9]", stages[image], re.MULTILINE), f"the {image} image runs as root")
    require(set(re.findall(r"--from=(\S+)", text)) <= stages.keys(), "a COPY names no stage")
    require(f"FROM rust:{PACKAGE['rust-version']}-" in text, "the image's Rust is not Cargo.toml's")

    build_script = (ROOT / "pipelines/inference/build.rs").read_text()
    embedded = re.findall(r'const VERSION: &str = "(.+)"', build_script)
    for_gpu = re.findall(r"(?:onnxruntime-gpu==|libonnxruntime\.so\.)([\d.]+)", text)
    require(
        for_gpu and set(for_gpu) == set(embedded), f"ONNX Runtime is {embedded}, but {for_gpu} for the GPU"
    )
    return set(stages)

"""What Compose and Helm have in common: containers, each with a command, variables and files."""

import subprocess
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
PATIENCE_S = 60


@dataclass
class Container:
    command: list[str]
    env: dict[str, str]


@dataclass
class Stack:
    coordinator: Container
    config: str
    """The coordinator's TOML."""
    probe_paths: list[str]
    mounts: list[str]
    """The folders that the containers mount."""
    workers: list[Container]
    token_step: Container | None = None
    """Makes the workers' token. Without it, the operator does."""
    others: list[Container] = field(default_factory=list)


def require(condition: object, failure: str) -> None:
    if not condition:
        raise SystemExit(f"check-infra: {failure}")


def run(*command: str | Path, env: Mapping[str, str] | None = None, status: int = 0) -> str:
    """Returns the standard output of a command that should succeed, or the errors of one that should not."""
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
    require(
        done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    )
    return done.stderr if status else done.stdout

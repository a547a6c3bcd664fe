"""Has Docker Compose check and expand infra/compose.yaml."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from stack import PACKAGE, ROOT, Container, Stack, require, run

SECRETS = {
    name: f"{name.lower()}-of-the-check"
    for name in ("LAYERGUARD_TOKEN", "MINIO_PASSWORD", "POSTGRES_PASSWORD")
}


def expand(secrets: dict[str, str], status: int = 0) -> str:
    files = ["--file", str(ROOT / "infra/compose.yaml"), "--env-file", os.devnull]
    env = {"PATH": os.environ["PATH"], **secrets}
    return run(
        "docker-compose", *files, "--profile", "gpu", "config", "--format", "json", env=env, status=status
    )


def container(service: dict[str, Any]) -> Container:
    command = (service.get("entrypoint") or ["layerguard"]) + (service.get("command") or [])
    return Container([word.replace("$$", "$") for word in command], service["environment"])


def check(stages: set[str]) -> Stack:
    for missing in SECRETS:
        others = {name: value for name, value in SECRETS.items() if name != missing}
        require(missing in expand(others, status=1), f"Compose does not ask for {missing}")

    services = json.loads(expand(SECRETS))["services"]
    for name, service in services.items():
        require(
            all(port.get("host_ip") == "127.0.0.1" for port in service.get("ports", [])), f"{name} is exposed"
        )
        if "build" in service:
            require(service["build"]["target"] in stages, f"{name} builds no stage of the Dockerfile")
            require(service["image"].startswith(f"layerguard:{PACKAGE['version']}"), f"{name} has an old tag")

    workers = [services["worker"], services["gpu-worker"]]
    for worker in workers:
        require(
            not any(secret in json.dumps(worker) for secret in SECRETS.values()), "a worker holds a secret"
        )
        require("storage" not in worker["networks"], "a worker reaches PostgreSQL and MinIO")
    # With the printer that the file gives as an example, and the line that it suggests for printers.env.
    config = re.sub(
        r"^# (?=\[|\w+ = )", "", (ROOT / "infra/coordinator.toml").read_text(), flags=re.MULTILINE
    )
    coordinator = container(services["coordinator"])
    coordinator.env["MK4_PASSWORD"] = "password-of-the-check"
    return Stack(
        coordinator=coordinator,
        config=config,
        probe_paths=[urlsplit(services["coordinator"]["healthcheck"]["test"][-1]).path],
        mounts=["/etc/layerguard", "/var/lib/layerguard"],
        workers=[container(worker) for worker in workers],
        token_step=container(services["worker-token"]),
    )

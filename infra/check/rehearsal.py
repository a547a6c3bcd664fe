"""Runs a stack's own commands, variables and configuration as local processes, up to a verdict and a drain.

Only places change: listeners move to loopback, mounts to a temporary folder, PostgreSQL to SQLite and S3 to
a folder. The cluster tests cover those two servers.
"""

import http.client
import os
import re
import secrets
import ssl
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from stack import PATIENCE_S, ROOT, Container, Stack, require, run

TLS_FOLDER = "etc/layerguard-tls"


@dataclass
class Stage:
    binary: Path
    folder: Path
    mounts: list[str]
    port: int = 0

    def moved(self, text: str) -> str:
        for mount in set(self.mounts):
            text = text.replace(f"{mount}/", f"{self.folder}{mount}/")
        text = re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", text)
        text = re.sub(r"s3://[\w/-]+", f"{self.folder}/store", text)
        return re.sub(r"://[\w.-]+(:\d+)?", f"://127.0.0.1:{self.port}", text)

    def command(self, container: Container) -> list[str]:
        return [self.moved(word) for word in container.command]

    def env(self, container: Container, token: str) -> dict[str, str]:
        env = {name: self.moved(value) for name, value in container.env.items()}
        env.pop("LAYERGUARD_DATABASE_URL", None)
        if "LAYERGUARD_TOKEN" in env:
            env["LAYERGUARD_TOKEN"] = token
        return {**env, "PATH": f"{self.folder}:{os.defpath}", "XDG_CACHE_HOME": str(self.folder / "cache")}

    def prepare(self, config: str) -> None:
        (self.folder / "layerguard").symlink_to(self.binary)
        for mount in self.mounts:
            Path(f"{self.folder}{mount}").mkdir(parents=True, exist_ok=True)
        (self.folder / "etc/layerguard/coordinator.toml").write_text(self.moved(config))
        for key_file in re.findall(r'\.file = "(.+)"', self.moved(config)):
            Path(key_file).write_text("key-of-the-check")
        if (tls := self.folder / TLS_FOLDER).exists():
            request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=check -addext subjectAltName=IP:127.0.0.1"
            leaf = ["-addext", "basicConstraints=critical,CA:FALSE"]
            run("openssl", *request.split(), *leaf, "-keyout", tls / "tls.key", "-out", tls / "tls.crt")
            (tls / "ca.crt").symlink_to("tls.crt")


@contextmanager
def running(command: list[str], env: dict[str, str], folder: Path) -> Iterator["subprocess.Popen[str]"]:
    """Ends the process with SIGTERM, which it must take well. Its log is shown if anything fails."""
    with (
        tempfile.TemporaryFile("w+", dir=folder) as log,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            yield process
            process.terminate()
            require(process.wait(PATIENCE_S) == 0, f"{command} did not drain")
        except BaseException:
            process.kill()
            log.seek(0)
            print(log.read())
            raise


def announced_port(coordinator: "subprocess.Popen[str]") -> int:
    line = coordinator.stdout.readline() if coordinator.stdout else ""
    require("://" in line, "the coordinator did not start")
    return urlsplit(line.split()[-1]).port or 0


def get(port: int, path: str, api_key: str = "", ca_file: Path | None = None) -> str:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    if ca_file and ca_file.exists():
        context = ssl.create_default_context(cafile=ca_file)
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE_S, context=context)
    connection.request("GET", path, headers={"X-Api-Key": api_key})
    with connection.getresponse() as response:
        require(response.status == http.client.OK, f"{path} answers {response.status}")
        return response.read().decode()


def rehearse(binary: Path, stack: Stack) -> str:
    """Returns the coordinator's metrics."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        stage = Stage(binary, folder, stack.mounts)
        stage.prepare(stack.config)
        admin_token = secrets.token_hex(16)
        serve = [*stage.command(stack.coordinator), "--data", str(folder / "data")]
        coordinator = cleanup.enter_context(running(serve, stage.env(stack.coordinator, admin_token), folder))
        stage.port, metrics_port = announced_port(coordinator), announced_port(coordinator)
        for path in stack.probe_paths:
            get(metrics_port, path)

        admin = {**stage.env(stack.workers[0], ""), "LAYERGUARD_TOKEN": admin_token}
        if step := stack.token_step:
            worker_token = run(*stage.command(step), env=stage.env(step, admin_token))
        else:
            worker_token = run(binary, "admin", "token", "create", "workers", "--role", "worker", env=admin)
        for worker in stack.workers:
            command, env = stage.command(worker), stage.env(worker, worker_token)
            if any(word.endswith("cuda") for word in command):
                require(
                    "CUDA is not available" in run(*command, env=env, status=2), "a GPU worker hid its lack"
                )
            else:
                cleanup.enter_context(running(command, env, folder))
        run(binary, "submit", ROOT / "examples/bracket.gcode", env=admin)

        ca_file = folder / TLS_FOLDER / "ca.crt"
        require("console.js" in get(stage.port, "/", ca_file=ca_file), "the console is not served")
        for printer in tomllib.loads(stack.config).get("gateway", {}).get("printers", {}):
            run(binary, "admin", "printer", "set", printer, env=admin)
            version = get(stage.port, f"/printers/{printer}/api/version", admin_token, ca_file)
            require("OctoPrint" in version, f"the gateway does not offer {printer}")

        # The parser reads the other options before it reaches --help.
        for other in stack.others:
            run(*stage.command(other), "--help", env=stage.env(other, ""))
        return get(metrics_port, "/metrics")

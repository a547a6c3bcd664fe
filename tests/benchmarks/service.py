"""Starts a Layerguard service on loopback for a benchmark, and takes it away again. Linux only."""

import argparse
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

SERVERS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "layerguard/servers"
NOBODY = 65534  # PostgreSQL refuses to run as root.
START_TIMEOUT_S = 60
Process = subprocess.Popen[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--binary", default="layerguard", help="default: layerguard on PATH")
    parser.add_argument(
        "--backend",
        choices=["sqlite", "postgres"],
        default="sqlite",
        help="SQLite and a folder (default), or PostgreSQL and MinIO from scripts/install-servers",
    )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def answers(url: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
    except OSError:
        return False
    return True


def wait_until(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting until {what}")
        time.sleep(0.05)


class Service:
    """One coordinator with no worker of its own, so that the cost of each can be told apart."""

    def __init__(self, binary: str, folder: Path, cleanup: ExitStack) -> None:
        self.binary = binary
        self.folder = folder
        self.cleanup = cleanup
        self.servers: dict[str, Process] = {}
        self.database_url = ""
        inherited = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
        self.environment = inherited | {
            "LAYERGUARD_TOKEN": secrets.token_hex(32),
            "LAYERGUARD_LOG": "warn",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def spawn(self, command: list[Any], stop: int = signal.SIGKILL, **options: Any) -> Process:
        """`setpriv` has the kernel end the process even if the benchmark itself is killed."""
        tethered = ["setpriv", "--pdeathsig", "KILL", *command]
        process = subprocess.Popen(tethered, env=self.environment, text=True, **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.send_signal, stop)
        return process

    def start_coordinator(self, settings: list[str]) -> None:
        config = self.folder / "layerguard.toml"
        config.write_text("\n".join(["version = 1", *settings]))
        options = ["--data", self.folder / "data", "--config", config, "--listen", "127.0.0.1:0"]
        process = self.spawn([self.binary, "serve", "--no-worker", *options], stdout=subprocess.PIPE)
        assert process.stdout
        url = process.stdout.readline().removeprefix("listening on ").strip()
        if not url:
            sys.exit("the coordinator did not start")
        self.environment["LAYERGUARD_SERVER"] = url
        self.servers["coordinator"] = process

    def start_postgres(self) -> str:
        programs, data, port = (SERVERS / "postgres").resolve(), self.folder / "postgres", free_port()
        data.mkdir()
        user: dict[str, Any] = {"cwd": "/"}
        if os.geteuid() == 0:
            self.folder.chmod(0o711)
            os.chown(data, NOBODY, NOBODY)
            user |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        setup = ["--auth=trust", "--username=layerguard", "--no-locale", "--encoding=UTF8"]
        subprocess.run(
            [programs / "initdb", "-D", data, *setup], check=True, stdout=subprocess.DEVNULL, **user
        )
        options = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "--log_min_messages=fatal"]
        command = [programs / "postgres", "-D", data, *options]
        self.servers["PostgreSQL"] = self.spawn(command, signal.SIGINT, stderr=subprocess.DEVNULL, **user)
        self.database_url = f"postgres://layerguard@127.0.0.1:{port}/postgres"
        is_ready = [str(programs / "pg_isready"), "--quiet", "--dbname", self.database_url]
        wait_until("PostgreSQL is ready", lambda: subprocess.call(is_ready) == 0)
        return f'ledger.url = "{self.database_url}"'

    def start_minio(self) -> str:
        address, key = f"127.0.0.1:{free_port()}", secrets.token_hex(16)
        (self.folder / "minio/layerguard").mkdir(parents=True)
        keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"]
        self.environment |= dict.fromkeys(keys, key)
        self.environment |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
        self.environment |= {"AWS_ENDPOINT_URL": f"http://{address}", "AWS_REGION": "us-east-1"}
        command = [SERVERS / "tools/bin/minio", "server", "--address", address, self.folder / "minio"]
        self.servers["MinIO"] = self.spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until("MinIO is ready", lambda: answers(f"http://{address}/minio/health/cluster"))
        return 'store.url = "s3://layerguard/benchmark"'

    def start_worker(self, *options: str, **popen_options: Any) -> Process:
        self.servers["worker"] = self.spawn([self.binary, "worker", *options], **popen_options)
        return self.servers["worker"]

    def run(self, *args: str | Path, worst_status: int = 1) -> list[dict[str, Any]]:
        """The JSON lines of a `layerguard` command."""
        command = [self.binary, *map(str, args), "--format", "jsonl"]
        done = subprocess.run(command, env=self.environment, text=True, capture_output=True)
        if not 0 <= done.returncode <= worst_status or not done.stdout:
            sys.exit(f"`{' '.join(command)}` ended with {done.returncode}: {done.stderr}{done.stdout[:500]}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def sql(self, query: str) -> list[dict[str, Any]]:
        return self.run("sql", query, "--server", self.environment["LAYERGUARD_SERVER"])


@contextmanager
def running(args: argparse.Namespace, settings: list[str]) -> Iterator[Service]:
    """`settings` are lines of the configuration with dotted keys. No worker runs yet."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    with tempfile.TemporaryDirectory(prefix="layerguard-") as folder, ExitStack() as cleanup:
        service = Service(args.binary, Path(folder), cleanup)
        storage = [service.start_postgres(), service.start_minio()] if args.backend == "postgres" else []
        service.start_coordinator([*storage, *settings])
        yield service


def differences(remote: list[dict[str, Any]], local: list[dict[str, Any]]) -> list[str]:
    """Names each file and the fields in which the lines of `submit` and `scan` differ."""
    found = []
    for submitted, scanned in zip(remote, local, strict=True):
        names = (submitted.keys() | scanned.keys()) - {"job_id"}
        if fields := sorted(name for name in names if submitted.get(name) != scanned.get(name)):
            found.append(f"{scanned['path']}: {', '.join(fields)}")
    return found

#!/usr/bin/env python3
"""Times an upload to a real OctoPrint on loopback, directly and through the gateway.

Each round sends the file three ways: directly, through the gateway with bytes that are new to it, and through
the gateway again, when the verdict is reused. Needs scripts/install-octoprint and curl.
"""

import argparse
import os
import secrets
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import service

OCTOPRINT_CONFIG = Path(__file__).parents[1] / "cluster/gateway/octoprint.yaml"


def curl(url: str, key: str, *options: str) -> subprocess.CompletedProcess[str]:
    quiet = ["--silent", "--show-error", "--fail-with-body", "--noproxy", "*"]
    command = ["curl", *quiet, "--header", f"X-Api-Key: {key}", *options, url]
    return subprocess.run(command, capture_output=True, text=True)


def start_octoprint(system: service.Service, port: int, key: str) -> None:
    folder = system.folder / "octoprint"
    folder.mkdir()
    shutil.copy(OCTOPRINT_CONFIG, folder / "config.yaml")
    user = f"{{active: true, apikey: '{key}', groups: [admins, users], password: ''}}"
    (folder / "users.yaml").write_text(f"_version: 2\ngateway: {user}\n")
    options = ["--iknowwhatimdoing", "--host", "127.0.0.1", "--port", str(port), "--basedir", folder]
    program = service.SERVERS / "octoprint/bin/octoprint"
    system.spawn([program, "serve", *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    version = f"http://127.0.0.1:{port}/api/version"
    service.wait_until("OctoPrint takes calls", lambda: curl(version, key).returncode == 0)


def seconds_to_upload(url: str, key: str, file: Path) -> float:
    start = time.perf_counter()
    done = curl(f"{url}/api/files/local", key, "--form", f"file=@{file}")
    if done.returncode:
        sys.exit(f"the upload failed: {done.stderr}{done.stdout}")
    return time.perf_counter() - start


@contextmanager
def gateway(args: argparse.Namespace) -> Iterator[tuple[service.Service, dict[str, tuple[str, str]]]]:
    """A service in front of OctoPrint, and the address and key of each way to upload."""
    port, key = service.free_port(), secrets.token_hex(16)
    direct = f"http://127.0.0.1:{port}"
    printer = f"gateway.printers.bench = {{ host = 'octoprint', url = '{direct}', api_key = '{key}' }}"
    with service.running(args, [printer]) as system:
        start_octoprint(system, port, key)
        system.start_worker()
        system.run("admin", "printer", "set", "bench")
        door = f"{system.environment['LAYERGUARD_SERVER']}/printers/bench"
        token = system.environment["LAYERGUARD_TOKEN"]
        yield system, {"direct": (direct, key), "gateway": (door, token), "verdict reused": (door, token)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="plain G-code that passes")
    parser.add_argument("--rounds", type=int, default=7)
    service.add_arguments(parser)
    args = parser.parse_args()

    with gateway(args) as (system, ways):
        for file in args.files:
            rounds = []
            # The first round warms everything up, and is left out.
            for number in range(args.rounds + 1):
                copy = system.folder / "part.gcode"
                copy.write_bytes(file.read_bytes() + f"; {number}\n".encode())
                rounds.append([seconds_to_upload(url, secret, copy) for url, secret in ways.values()])
            print(f"{file.name}, {file.stat().st_size / 1e6:.1f} MB; load average {os.getloadavg()[0]:.1f}")
            for way, times in zip(ways, zip(*rounds[1:], strict=True), strict=True):
                median = statistics.median(times)
                print(f"  {way:<15} median {median:.3f} s, {min(times):.3f} to {max(times):.3f}")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Replays a factory: every printer submits its files one after another, and all printers do so at once.

The files are copies of FILE that differ in a serial number in a last comment, so no verdict is reused.
Each printer has one file on disk, and uploads expire at once: about three copies for each printer must
fit in the temporary folder. The service and its clients share this machine's cores.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import service
from service import Service

SMALL_JOB_BYTES = 2_000_000
SMALL_JOB_ROUNDS = 21
TINY_JOB_BYTES = 20_000
EXPIRE_AT_ONCE = ['retention.uploads = "1s"', 'retention.interval = "2s"']


class SerialFile:
    """A file whose content is new for each serial number."""

    def __init__(self, path: Path, gcode: bytes) -> None:
        self.path = path
        self.serial_offset = path.write_bytes(gcode)

    def with_serial(self, serial: int) -> Path:
        with self.path.open("r+b") as file:
            file.seek(self.serial_offset)
            file.write(f"\n; serial {serial:09}\n".encode())
        return self.path


def first_lines(gcode: bytes, size: int) -> bytes:
    """The verdict on these is `truncated`, but they are scanned like any file."""
    return gcode[:size].rpartition(b"\n")[0]


def row(measure: str, value: str) -> None:
    print(f"| {measure} | {value} |", flush=True)


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, whether they have ended or not."""
    total_ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if pid in (int(stat.parent.name), int(fields[1])):
            total_ticks += sum(map(int, fields[11:15]))
    return total_ticks / os.sysconf("SC_CLK_TCK")


def peak_memory_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def ask_postgres(cluster: Service, query: str) -> float:
    return float(
        subprocess.check_output([service.SERVERS / "postgres/psql", "-XAtc", query, cluster.database_url])
    )


def ledger_bytes(cluster: Service) -> float:
    """Its size once the write-ahead log has been folded in."""
    if cluster.database_url:
        return ask_postgres(cluster, "SELECT pg_database_size(current_database())")
    return Path(cluster.run("admin", "backup", "--hold", "1s")[0]["ledger_snapshot"]).stat().st_size


def costs(cluster: Service) -> dict[str, float]:
    """Running totals, in the units in which they are reported for each job."""
    clients = resource.getrusage(resource.RUSAGE_CHILDREN)
    totals = {f"CPU of {name} (ms)": 1000 * cpu_seconds(each.pid) for name, each in cluster.servers.items()}
    if cluster.database_url:
        statistic = "SELECT sum({}) FROM pg_stat_database".format
        totals["PostgreSQL commits"] = ask_postgres(cluster, statistic("xact_commit"))
        totals["time in PostgreSQL statements (ms)"] = ask_postgres(cluster, statistic("active_time"))
    return totals | {
        "CPU of submit (ms)": 1000 * (clients.ru_utime + clients.ru_stime),
        "growth of the ledger (kB)": ledger_bytes(cluster) / 1000,
    }


def measure_idle_latency(cluster: Service, gcode: bytes) -> None:
    """Times the whole `submit` process. The first round, which loads the models, is left out."""
    small = SerialFile(cluster.folder / "small.gcode", first_lines(gcode, SMALL_JOB_BYTES))
    times_ms = []
    for serial in range(SMALL_JOB_ROUNDS + 1):
        path, start = small.with_serial(serial), time.perf_counter()
        cluster.run("submit", path)
        times_ms.append(1000 * (time.perf_counter() - start))
    row(
        f"Submission to verdict when idle, {small.serial_offset / 1e6:.1f} MB",
        f"median {statistics.median(times_ms[1:]):.0f} ms, worst {max(times_ms[1:]):.0f} ms",
    )


def measure_replay(cluster: Service, gcode: bytes, printers: int, files: int) -> None:
    folder = cluster.folder / "files"
    folder.mkdir()
    on_disk = [SerialFile(folder / f"{printer:05}.gcode", gcode) for printer in range(printers)]
    for printer in range(printers):
        cluster.run("admin", "printer", "set", f"printer-{printer}")
    os.sync()

    def print_all(printer: int) -> list[dict[str, Any]]:
        options = ["--printer", f"printer-{printer}", "--retry-for", "15m"]
        serials = range(printer, files, printers)
        return [cluster.run("submit", on_disk[printer].with_serial(each), *options)[0] for each in serials]

    before, start = costs(cluster), time.perf_counter()
    with ThreadPoolExecutor(printers) as pool:
        remote = [line for lines in pool.map(print_all, range(printers)) for line in lines]
    service_s, after = time.perf_counter() - start, costs(cluster)

    local, local_s = [], 0.0
    for first in range(0, files, printers):
        paths = [
            on_disk[each - first].with_serial(each) for each in range(first, min(first + printers, files))
        ]
        start = time.perf_counter()
        local += cluster.run("scan", *paths)
        local_s += time.perf_counter() - start

    remote, local = (sorted(lines, key=lambda line: str(line["sha256"])) for lines in (remote, local))
    if wrong := service.differences(remote, local):
        sys.exit(f"the service and `scan` disagree on {wrong}")
    count = "SELECT count(*) AS jobs, count(DISTINCT sha256) AS files FROM jobs WHERE printer IS NOT NULL"
    if (rows := cluster.sql(count)) != [{"jobs": files, "files": files}]:
        sys.exit(f"expected a row for each of {files} files, and found {rows}")

    def speed(seconds: float) -> str:
        return (
            f"{seconds:.1f} s, {files / seconds:.1f} files/s, {files * len(gcode) / 1e6 / seconds:.0f} MB/s"
        )

    row(f"{printers} printers, {files} files of {len(gcode) / 1e6:.1f} MB", speed(service_s))
    row("Local `scan` of the same files", speed(local_s))
    row("Throughput against local `scan`", f"{local_s / service_s:.0%}")
    for name, total in after.items():
        row(f"For each job: {name}", f"{(total - before[name]) / files:.1f}")
    for name in ("coordinator", "worker"):
        row(f"Peak memory of {name}", f"{peak_memory_mb(cluster.servers[name].pid):.0f} MB")


def measure_job_rate(cluster: Service, gcode: bytes, files: int) -> None:
    """Files that are quick to send and scan show the fixed cost of a job."""
    folder = cluster.folder / "tiny"
    folder.mkdir()
    for serial in range(files):
        SerialFile(folder / f"{serial}.gcode", first_lines(gcode, TINY_JOB_BYTES)).with_serial(serial)
    before, start = costs(cluster), time.perf_counter()
    cluster.run("submit", folder, "--parallel", "16", worst_status=2)
    seconds, after = time.perf_counter() - start, costs(cluster)
    row(f"{files} files of {TINY_JOB_BYTES // 1000} kB", f"{seconds:.1f} s, {files / seconds:.0f} jobs/s")
    for name, total in after.items():
        row(f"For each tiny job: {name}", f"{(total - before[name]) / files:.1f}")


def measure_recovery(cluster: Service, gcode: bytes) -> None:
    """Kills a worker as it starts a task, with the default lease."""
    cluster.servers["worker"].terminate()
    cluster.servers["worker"].wait()
    victim = cluster.start_worker("--log", "layerguard_worker=debug", stderr=subprocess.PIPE)
    path = SerialFile(cluster.folder / "orphan.gcode", gcode).with_serial(999_999_999)
    submit = cluster.spawn([cluster.binary, "submit", path], stdout=subprocess.DEVNULL)
    assert victim.stderr
    next(line for line in victim.stderr if "task started" in line)
    victim.kill()
    start = time.perf_counter()
    cluster.start_worker()
    if submit.wait() not in (0, 1) or "task done" in victim.stderr.read():
        sys.exit("the killed worker's task was not redone")
    row("From kill -9 of a worker to its job's verdict", f"{time.perf_counter() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE", help="G-code, such as a face shield")
    parser.add_argument("--printers", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--files", type=int, default=1000, help="default: %(default)s")
    service.add_arguments(parser)
    args = parser.parse_args()
    if not 1 <= args.printers <= args.files:
        parser.error("--printers must be between 1 and --files")
    gcode = args.file.read_bytes()

    with service.running(args, EXPIRE_AT_ONCE) as cluster:
        cluster.start_worker()
        print(f"| Measure ({args.backend}, {len(os.sched_getaffinity(0))} cores) | Result |\n|---|---|")
        measure_idle_latency(cluster, gcode)
        measure_replay(cluster, gcode, args.printers, args.files)
        measure_job_rate(cluster, gcode, args.files)
        measure_recovery(cluster, gcode)


if __name__ == "__main__":
    main()

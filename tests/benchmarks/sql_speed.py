#!/usr/bin/env python3
"""Times whole `layerguard sql` processes on a simulated month of a factory. Needs pyarrow.

The given G-code files are scanned once. Their rows are then repeated under new job ids, printers, orders
and times, with noise in every measurement and score so that they do not compress better than real ones.
Past days are compacted, and today has as many small files as can gather between two compactions.
"""

import argparse
import datetime
import hashlib
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

TABLES = ("jobs", "layers", "findings")
DAYS = 30
FILES_TODAY = 45
PRINTERS = 100
FLAGGED_SHARE = 0.02
ROW_GROUP_ROWS = 128 * 1024
SETTINGS = {"z_mm", "thickness_mm", "nozzle_temp_c", "bed_temp_c", "fan_percent"}
LAYER_QUERIES = {
    "Count the layers": "SELECT count(*) FROM layers",
    "Filament by day": "SELECT day, sum(filament_mm) FROM layers GROUP BY day ORDER BY day",
    "Layers with a high score": "SELECT count(*) FROM layers WHERE cavity_score > 0.5",
    "One job's layers": "SELECT * FROM layers WHERE job_id = '{job_id}' ORDER BY layer",
    "Mean nozzle temperature by printer": (
        "SELECT printer, avg(nozzle_temp_c) FROM jobs JOIN layers USING (job_id) GROUP BY printer"
    ),
}


class Factory:
    """Repeats the jobs of a real scan."""

    def __init__(self, scanned: Path) -> None:
        files = json.loads((scanned / "lake.json").read_text())["files"]
        keys = {
            table: [scanned / file["key"] for file in files if file["table"] == table] for table in TABLES
        }
        if not all(keys.values()):
            sys.exit("give at least one file that passes and one that has findings")
        self.tables = {table: pa.concat_tables(map(pq.read_table, keys[table])) for table in TABLES}
        self.jobs: list[dict[str, Any]] = self.tables["jobs"].to_pylist()
        flagged = sum(job["verdict"] != "pass" for job in self.jobs)
        self.weights = [
            (1 - FLAGGED_SHARE) / (len(self.jobs) - flagged)
            if job["verdict"] == "pass"
            else FLAGGED_SHARE / flagged
            for job in self.jobs
        ]
        self.rows_of = {
            (table, job["job_id"]): self.tables[table].filter(pc.field("job_id") == job["job_id"])
            for table in TABLES[1:]
            for job in self.jobs
        }
        self.random = random.Random(0)
        self.last_job_id = ""

    def batch(self, start: datetime.datetime, layer_rows: int) -> dict[str, Any]:
        """The three tables of enough jobs to reach `layer_rows`."""
        originals = []
        while layer_rows > 0:
            originals += self.random.choices(self.jobs, self.weights)
            layer_rows -= originals[-1]["layer_count"]
        jobs = [self.job(job, start + datetime.timedelta(seconds=at)) for at, job in enumerate(originals)]
        batch = {"jobs": pa.Table.from_pylist(jobs, self.tables["jobs"].schema)}
        for table in TABLES[1:]:
            parts = [self.rows_of[table, job["job_id"]] for job in originals]
            rows = pa.concat_tables(parts).combine_chunks()
            ids = [pa.repeat(job["job_id"], len(part)) for job, part in zip(jobs, parts, strict=True)]
            columns = {name: self.noisy(name, rows[name]) for name in rows.column_names}
            columns |= {"job_id": pa.concat_arrays(ids), "day": pa.repeat(start.date(), len(rows))}
            batch[table] = pa.table(columns, rows.schema)
        return batch

    def job(self, original: dict[str, Any], submitted_at: datetime.datetime) -> dict[str, Any]:
        # Like a real id, it starts with the time.
        self.last_job_id = str(
            uuid.UUID(int=int(submitted_at.timestamp()) << 90 | self.random.getrandbits(90))
        )
        printer, part = self.random.randrange(PRINTERS), self.random.randrange(20_000)
        return original | {
            "job_id": self.last_job_id,
            "day": submitted_at.date(),
            "submitted_at": submitted_at,
            "started_at": submitted_at,
            "finished_at": submitted_at + datetime.timedelta(seconds=self.random.random()),
            "file_name": f"part-{part}.gcode",
            "sha256": hashlib.sha256(f"{part} {original['sha256']}".encode()).hexdigest(),
            "printer": f"printer-{printer}",
            "order_id": f"order-{part // 4}",
            "labels": {"line": f"line-{printer // 10}"},
        }

    def noisy(self, name: str, values: Any) -> Any:
        if values.type != pa.float64() or name in SETTINGS:
            return values
        noise = pc.random(len(values), initializer=self.random.getrandbits(32))
        return pc.multiply(values, pc.subtract(1, pc.divide(noise, 10)))


def build(factory: Factory, lake: Path, layer_rows: int) -> list[dict[str, Any]]:
    """Writes the lake and returns its list of files."""
    midnight = datetime.datetime.now(datetime.UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    daily_rows = -(-layer_rows // DAYS)
    batches = [(midnight - datetime.timedelta(days=age), daily_rows) for age in range(DAYS - 1, 0, -1)]
    for part in range(FILES_TODAY):
        batches.append((midnight + datetime.timedelta(minutes=10 * part), -(-daily_rows // FILES_TODAY)))
    files = []
    for number, (start, rows) in enumerate(batches):
        for table, content in factory.batch(start, rows).items():
            key = f"data/{start.date()}/{table}-{number}.parquet"
            (lake / key).parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(content, lake / key, row_group_size=ROW_GROUP_ROWS, compression="zstd")
            size = (lake / key).stat().st_size
            files.append(
                {
                    "table": table,
                    "day": str(start.date()),
                    "key": key,
                    "size_bytes": size,
                    "rows": len(content),
                }
            )
    (lake / "lake.json").write_text(json.dumps({"format_version": 2, "files": files}))
    return files


def documented_queries() -> dict[str, str]:
    page = (Path(__file__).resolve().parents[2] / "docs/lake.md").read_text()
    return dict(re.findall(r"([^\n]+):\n\n```sql\n(.*?)```", page, re.DOTALL))


def run(command: list[str | Path], good_statuses: set[int]) -> tuple[float, int]:
    """Returns the wall time in seconds and the lines of output."""
    start = time.perf_counter()
    process = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if process.returncode not in good_statuses:
        sys.exit(f"{command} ended with status {process.returncode}")
    return time.perf_counter() - start, process.stdout.count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of layerguard")
    parser.add_argument("files", type=Path, nargs="+", help="G-code, some clean and some sabotaged")
    parser.add_argument("--rows", type=int, default=10_000_000, help="layer rows to simulate")
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs of each query, of which the median counts"
    )
    args = parser.parse_args()
    binary = args.binary.resolve()

    with tempfile.TemporaryDirectory() as folder:
        scanned, lake = Path(folder, "scanned"), Path(folder, "lake")
        run([binary, "scan", "--lake", scanned, "--", *args.files], {0, 1})
        factory = Factory(scanned)
        files = build(factory, lake, args.rows)
        counts = ", ".join(
            f"{sum(file['rows'] for file in files if file['table'] == table):,} {table}" for table in TABLES
        )
        size_mb = sum(file["size_bytes"] for file in files) / 1e6
        print(f"Simulated: {counts}, in {len(files)} files of {size_mb:.0f} MB\n")
        print("| Query | Rows | Median s |\n|---|---:|---:|")
        for title, query in (documented_queries() | LAYER_QUERIES).items():
            sql = query.format(job_id=factory.last_job_id)
            runs = [
                run([binary, "sql", sql, "--lake", lake, "--format", "jsonl"], {0})
                for _ in range(args.rounds)
            ]
            print(
                f"| {title} | {runs[0][1]:,} | {statistics.median(wall_s for wall_s, _ in runs):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Checks that the service, made to cut files into small shards, gives the results of a local scan."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    parser.add_argument("--shard-bytes", type=int, default=200_000, help="default: %(default)s")
    service.add_arguments(parser)
    args = parser.parse_args()

    with service.running(args, [f"tasks.shard_bytes = {args.shard_bytes}"]) as cluster:
        for _ in range(2):
            cluster.start_worker()
        remote = cluster.run("submit", *args.paths, worst_status=2)
        local = cluster.run("scan", *args.paths, worst_status=2)
        wrong = service.differences(remote, local)
        for table, expected in [
            ("jobs", len(local)),
            ("layers", sum(line["layers"] for line in local)),
            ("findings", sum(len(line["findings"]) for line in local)),
        ]:
            rows = cluster.sql(f"SELECT count(*) AS n FROM {table}")[0]["n"]
            if rows != expected:
                wrong.append(f"the table {table} has {rows} rows, not {expected}")

    sharded = sum((line["size_bytes"] or 0) > args.shard_bytes for line in local)
    verdicts = ", ".join(f"{n} {name}" for name, n in Counter(line["verdict"] for line in local).items())
    print(*wrong, f"{len(local)} files ({verdicts}), {sharded} sharded: {len(wrong)} differences", sep="\n")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()

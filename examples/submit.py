#!/usr/bin/env python3
"""Submits one G-code file to Layerguard, waits for its verdict, and asks whether it may print.

Needs `pip install grpcio grpcio-tools`, and a token with the role submit in LAYERGUARD_TOKEN.
Exit status: 0 if the file may print, 1 if not, 2 if there is no answer.
"""

import argparse
import hashlib
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc

# This compiles the API at each start. A real client runs `protoc` once, when it is built.
sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
jobs: Any = grpc.protos("layerguard/v1/job.proto")
api: Any = grpc.protos("layerguard/v1/job_service.proto")
services: Any = grpc.services("layerguard/v1/job_service.proto")

CHUNK_BYTES = 1 << 20
TRIES = 8
TRANSIENT = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED}
T = TypeVar("T")


def connect(url: str, ca_file: Path | None) -> grpc.Channel:
    server = urlsplit(url)
    options = [("grpc.max_receive_message_length", 64 << 20), ("grpc.keepalive_time_ms", 30_000)]
    if server.scheme == "https":
        trust = grpc.ssl_channel_credentials(ca_file.read_bytes() if ca_file else None)
        return grpc.secure_channel(server.netloc, trust, options)
    if server.hostname not in ("127.0.0.1", "::1", "localhost"):
        raise ValueError("use https:// for a server on another machine")
    return grpc.insecure_channel(server.netloc, options)


def retry(call: Callable[[], T]) -> T:
    """Repeats a call while the service is busy or away."""
    for attempt in range(TRIES - 1):
        try:
            return call()
        except grpc.RpcError as error:
            if error.code() not in TRANSIENT:
                raise
            time.sleep(0.25 * 2**attempt)
    return call()


def upload(header: Any, content: bytes) -> Iterator[Any]:
    yield api.SubmitRequest(header=header)
    for start in range(0, len(content), CHUNK_BYTES):
        yield api.SubmitRequest(chunk=content[start : start + CHUNK_BYTES])


def may_print(
    channel: grpc.Channel, token: str, file: Path, printer: str, order_id: str, *, wait_for_review: bool
) -> bool:
    service = services.JobServiceStub(channel)
    bearer = [("authorization", f"Bearer {token}")]
    content = file.read_bytes()
    header = api.SubmitHeader(
        file_name=file.name,
        size_bytes=len(content),
        sha256=hashlib.sha256(content).hexdigest(),
        idempotency_key=str(uuid.uuid4()),  # The same in every try, so that there is one job.
        printer=printer,
        order_id=order_id,
    )
    job = retry(lambda: service.Submit(upload(header, content), metadata=bearer)).job

    # The watch of one job ends with the job or its review, so its last message holds the verdict.
    watch = api.WatchJobsRequest(job_id=job.id, until_decided=wait_for_review)
    job = retry(lambda: list(service.WatchJobs(watch, metadata=bearer)))[-1].job
    print(f"{jobs.Verdict.Name(job.verdict)} {job.error}".rstrip())
    for plate in job.plates:
        for finding in plate.findings:
            kind = getattr(finding, "class")
            print(f"  {kind} in lines {finding.first_line}-{finding.last_line}: {finding.message}")
    if job.HasField("decision"):
        print(f"{jobs.DecisionKind.Name(job.decision.kind)} {job.decision.reason!r}")

    question = api.CheckClearanceRequest(sha256=header.sha256, printer=printer)
    return bool(retry(lambda: service.CheckClearance(question, metadata=bearer)).cleared)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--server", required=True, help="such as http://127.0.0.1:7420")
    parser.add_argument("--ca-file", type=Path, help="PEM certificates to trust")
    parser.add_argument("--printer", default="")
    parser.add_argument("--order-id", default="")
    parser.add_argument("--wait-for-review", action="store_true", help="if the file is flagged")
    args = parser.parse_args()
    token = os.environ.get("LAYERGUARD_TOKEN") or parser.error("set LAYERGUARD_TOKEN")
    try:
        with connect(args.server, args.ca_file) as channel:
            cleared = may_print(
                channel, token, args.file, args.printer, args.order_id, wait_for_review=args.wait_for_review
            )
    except (grpc.RpcError, OSError, ValueError) as error:
        print(f"error: {error.details() if isinstance(error, grpc.RpcError) else error}", file=sys.stderr)
        return 2
    print("cleared to print" if cleared else "not cleared")
    return 0 if cleared else 1


if __name__ == "__main__":
    sys.exit(main())

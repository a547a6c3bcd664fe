-- Runs on SQLite and on PostgreSQL, where BLOB is read as BYTEA. Times are microseconds since 1970.
-- States of jobs, verdicts, priorities, kinds of task, states of review, kinds of decision and alarms are the numbers
-- of the API's enums.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    roles TEXT NOT NULL,
    printers TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE printers (
    name TEXT PRIMARY KEY,
    profile TEXT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE TABLE packs (
    digest TEXT PRIMARY KEY,
    version TEXT NOT NULL,
    added_at BIGINT NOT NULL,
    data BLOB NOT NULL
);

CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    recorded_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);

CREATE TABLE uploads (
    sha256 TEXT PRIMARY KEY,
    object_key TEXT NOT NULL UNIQUE,
    used_at BIGINT NOT NULL
);
CREATE INDEX uploads_by_use ON uploads (used_at);

-- The work on some bytes under one configuration. Any number of jobs share it.
CREATE TABLE scans (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL CHECK (state IN ('open', 'done', 'dead', 'abandoned')),
    sha256 TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    config_digest TEXT NOT NULL,
    engine TEXT NOT NULL,
    pack_digest TEXT NOT NULL,
    model_version TEXT NOT NULL,
    watchlist_revision BIGINT NOT NULL,
    watchlist_digest TEXT NOT NULL,
    profile TEXT NOT NULL,
    priority BIGINT NOT NULL,
    shard_count BIGINT NOT NULL DEFAULT 0,
    device TEXT NOT NULL DEFAULT '',
    verdict BIGINT NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX scans_once ON scans (sha256, config_digest) WHERE state IN ('open', 'done');
CREATE INDEX scans_by_bytes ON scans (sha256);
CREATE INDEX scans_by_state ON scans (state);

CREATE TABLE results (
    scan_id TEXT PRIMARY KEY,
    plates BLOB NOT NULL,
    report BLOB NOT NULL
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    -- That of its first event.
    seq BIGINT NOT NULL UNIQUE,
    scan_id TEXT NOT NULL,
    state BIGINT NOT NULL,
    file_name TEXT NOT NULL,
    idempotency_key TEXT UNIQUE,
    printer TEXT NOT NULL,
    order_id TEXT NOT NULL,
    labels TEXT NOT NULL,
    priority BIGINT NOT NULL,
    reused BIGINT NOT NULL,
    submitter TEXT NOT NULL,
    source_job_id TEXT NOT NULL,
    retried BIGINT NOT NULL DEFAULT 0,
    submitted_at BIGINT NOT NULL,
    started_at BIGINT,
    -- Set when the job finishes or is cancelled.
    ended_at BIGINT
);
CREATE INDEX jobs_by_scan ON jobs (scan_id, seq);
CREATE INDEX jobs_by_printer ON jobs (printer, seq);
CREATE INDEX jobs_by_order ON jobs (order_id, seq);
CREATE INDEX jobs_by_end ON jobs (ended_at, scan_id);

CREATE TABLE labels (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    job_id TEXT NOT NULL,
    PRIMARY KEY (name, value, job_id)
);

-- Numbered under the write lock, so that the numbers are in the order of the commits.
CREATE TABLE events (
    seq BIGINT PRIMARY KEY,
    job_id TEXT NOT NULL,
    state BIGINT NOT NULL,
    -- The job's review as it was just after the event.
    review BIGINT,
    decision_seq BIGINT
);
CREATE INDEX events_by_job ON events (job_id, seq);

-- The tasks of open scans. One that is done has an output and no lane.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    scan_id TEXT NOT NULL,
    engine TEXT NOT NULL,
    kind BIGINT NOT NULL,
    shard BIGINT NOT NULL,
    range_start BIGINT NOT NULL,
    range_end BIGINT NOT NULL,
    lane TEXT,
    message_id BIGINT,
    -- When it may be delivered, or when its lease ends.
    visible_at BIGINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    lease_id TEXT UNIQUE,
    worker_id TEXT,
    job_id TEXT,
    times_out_at BIGINT,
    output_key TEXT
);
CREATE INDEX tasks_by_scan ON tasks (scan_id, kind, shard);
CREATE INDEX tasks_by_lane ON tasks (lane, message_id);
CREATE INDEX tasks_by_worker ON tasks (worker_id);

-- When each lane last had a task delivered.
CREATE TABLE turns (
    lane TEXT PRIMARY KEY,
    served_at BIGINT NOT NULL
);

-- Workers whose lease of a task ran out, and that have been silent since.
CREATE TABLE losses (
    task_id TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    PRIMARY KEY (task_id, worker_id)
);

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    engine TEXT NOT NULL,
    device TEXT NOT NULL,
    seen_at BIGINT NOT NULL
);

-- SQL reads these files and no others.
CREATE TABLE lake_files (
    object_key TEXT PRIMARY KEY,
    table_name TEXT NOT NULL,
    day TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    row_count BIGINT NOT NULL
);

-- Days with rows that their closed copy lacks.
CREATE TABLE open_days (
    day TEXT PRIMARY KEY,
    last_job_id TEXT NOT NULL
);

-- Objects to delete from the store.
CREATE TABLE garbage (
    object_key TEXT PRIMARY KEY,
    delete_at BIGINT NOT NULL
);

-- Which coordinator does a piece of upkeep.
CREATE TABLE duties (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    held_until BIGINT NOT NULL
);

-- Rows are only ever added.
CREATE TABLE decisions (
    -- That of its event.
    seq BIGINT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind BIGINT NOT NULL,
    job_id TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    printer TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    reason TEXT NOT NULL,
    alarm BIGINT NOT NULL,
    ended_decision_id TEXT NOT NULL,
    decided_at BIGINT NOT NULL
);
CREATE INDEX decisions_by_bytes ON decisions (sha256, printer, seq);

-- Where bytes that were once flagged on a printer stand now.
CREATE TABLE reviews (
    sha256 TEXT NOT NULL,
    printer TEXT NOT NULL,
    review BIGINT NOT NULL,
    -- Their latest flagged job, their latest job that passed (or 0), and their latest decision.
    flagged_seq BIGINT NOT NULL,
    passed_seq BIGINT NOT NULL,
    decision_seq BIGINT,
    -- The event at which they last joined the queue, and its time.
    queued_seq BIGINT NOT NULL,
    queued_at BIGINT NOT NULL,
    PRIMARY KEY (sha256, printer)
);
CREATE INDEX reviews_in_order ON reviews (review, queued_seq);

-- Rows for the lake, as JSON, until a file that holds them is listed.
CREATE TABLE records (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- Files that are to be delivered, and not started, once they are cleared.
CREATE TABLE parcels (
    sha256 TEXT NOT NULL,
    printer TEXT NOT NULL,
    file_name TEXT NOT NULL,
    job_id TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    last_failure TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (sha256, printer, file_name)
);

-- Deliveries in progress: at most one for each printer.
CREATE TABLE transfers (
    id TEXT PRIMARY KEY,
    printer TEXT NOT NULL UNIQUE,
    job_id TEXT NOT NULL,
    host TEXT NOT NULL,
    file_name TEXT NOT NULL,
    is_queued BIGINT NOT NULL,
    decision_id TEXT NOT NULL,
    -- Both are set if the host is asked to print.
    start_key TEXT,
    start_hold BIGINT,
    expires_at BIGINT NOT NULL
);

-- Prints that were or may have been started, while a request for the same one is refused.
CREATE TABLE starts (
    start_key TEXT PRIMARY KEY,
    made_at BIGINT NOT NULL,
    is_confirmed BIGINT NOT NULL,
    -- Whether a sender has been told. Until then the start is held whatever the time.
    is_reported BIGINT NOT NULL,
    held_until BIGINT NOT NULL
);
CREATE INDEX starts_by_hold ON starts (held_until);

-- Append only.
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    job_id TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    printer TEXT NOT NULL,
    host TEXT NOT NULL,
    file_name TEXT NOT NULL,
    outcome BIGINT NOT NULL,
    started BIGINT,
    detail TEXT NOT NULL,
    decision_id TEXT NOT NULL,
    delivered_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_bytes ON deliveries (sha256, printer, delivered_at);

-- Each change to the watchlist is a revision. A row is in the revisions from `added_in` to before `removed_in`.
CREATE TABLE watchlist (
    name TEXT NOT NULL,
    added_in BIGINT NOT NULL,
    removed_in BIGINT,
    entry BLOB NOT NULL,
    PRIMARY KEY (name, added_in)
);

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

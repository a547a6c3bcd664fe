-- The review queue. States of review, kinds of decision and alarms are the numbers of the API's enums.

-- Empty on the jobs that were there before.
ALTER TABLE jobs ADD COLUMN submitter TEXT NOT NULL DEFAULT '';

-- The job's review as it was just after the event.
ALTER TABLE events ADD COLUMN review BIGINT;
ALTER TABLE events ADD COLUMN decision_seq BIGINT;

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

-- Finished jobs (3) whose verdict is review (2) or block (3) wait (1), unless a later one passed (1, then 4).
INSERT INTO reviews (sha256, printer, review, flagged_seq, passed_seq, queued_seq, queued_at)
SELECT sha256, printer, CASE WHEN passed_seq > flagged_seq THEN 4 ELSE 1 END,
       flagged_seq, passed_seq, queued_seq, queued_at
FROM (SELECT s.sha256, j.printer,
             max(CASE WHEN s.verdict > 1 THEN j.seq END) AS flagged_seq,
             max(CASE WHEN s.verdict = 1 THEN j.seq ELSE 0 END) AS passed_seq,
             min(CASE WHEN s.verdict > 1 THEN j.seq END) AS queued_seq,
             min(CASE WHEN s.verdict > 1 THEN j.ended_at END) AS queued_at
      FROM jobs j JOIN scans s ON s.id = j.scan_id
      WHERE j.state = 3 AND s.verdict IN (1, 2, 3)
      GROUP BY s.sha256, j.printer) AS scanned
WHERE flagged_seq IS NOT NULL;

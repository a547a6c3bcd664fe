-- Each change to the watchlist is a revision. A row is in the revisions from `added_in` to before `removed_in`.
CREATE TABLE watchlist (
    name TEXT NOT NULL,
    added_in BIGINT NOT NULL,
    removed_in BIGINT,
    entry BLOB NOT NULL,
    PRIMARY KEY (name, added_in)
);

ALTER TABLE scans ADD COLUMN watchlist_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE scans ADD COLUMN watchlist_digest TEXT NOT NULL DEFAULT '';

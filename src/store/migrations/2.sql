-- Which run has each `lock`. A row counts only while its run is under way; see `engine/locks.rs`.
CREATE TABLE locks (digest TEXT PRIMARY KEY, run INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX locks_by_run ON locks (run);

-- Every name that a run has declared under `secrets`. All runs mask all of them.
CREATE TABLE secret_names (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Finds the runs that were parked before the clock was set back.
CREATE INDEX parked_runs_by_update ON runs (updated) WHERE wake IS NOT NULL;

-- An incident's remedies are worked out when it is shown. A cancel removes the run's incidents,
-- and a run that was interrupted, or whose clean-up was, has one.
UPDATE incidents SET data = json_remove(data, '$.flags');
DELETE FROM incidents WHERE id >> 32 IN (SELECT number FROM runs WHERE fate IS NOT NULL);
INSERT OR IGNORE INTO incidents
SELECT number << 32, json_object('path', coalesce(error ->> 'step', ''), 'attempts', 1, 'error', json(error))
FROM runs
WHERE status != 'running' AND wake IS NULL AND error IS NOT NULL AND (
    status = 'interrupted'
    OR fate IS NOT NULL AND (SELECT status FROM nodes WHERE id = (number << 32) + 1) = 'interrupted'
);

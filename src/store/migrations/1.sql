-- Times are microseconds since 1970. An `id` is the run's number times 2^32 plus the row's own
-- number, so that a run's rows lie together and a new one touches only the last page.

-- In the names of this database's folders, so that it never takes another's files for its own.
CREATE TABLE origin (token TEXT NOT NULL) STRICT;
INSERT INTO origin VALUES (lower(hex(randomblob(4))));

CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    process TEXT NOT NULL,
    status TEXT NOT NULL,
    fate TEXT,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    wake INTEGER,
    error TEXT,
    definition TEXT NOT NULL,
    home TEXT NOT NULL,
    options TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_process ON runs (process);
CREATE INDEX runs_by_wake ON runs (wake) WHERE wake IS NOT NULL;

CREATE TABLE definitions (digest TEXT PRIMARY KEY, bundle TEXT NOT NULL) STRICT;

CREATE TABLE nodes (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    status TEXT NOT NULL,
    state TEXT NOT NULL
) STRICT;

CREATE TABLE payloads (id INTEGER PRIMARY KEY, data TEXT NOT NULL, stdout TEXT NOT NULL) STRICT;

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    status TEXT NOT NULL,
    number INTEGER NOT NULL,
    iteration INTEGER NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER,
    error TEXT,
    trace TEXT
) STRICT;

CREATE TABLE incidents (id INTEGER PRIMARY KEY, data TEXT NOT NULL) STRICT;

CREATE TABLE notes (run INTEGER NOT NULL, at INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
CREATE INDEX notes_by_run ON notes (run);

CREATE TABLE signals (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    -- The key of the one wait that may use it, if it was sent to one.
    wait TEXT,
    sent INTEGER NOT NULL,
    data TEXT NOT NULL
) STRICT;
CREATE INDEX signals_by_run ON signals (run, name);

-- Children that an operator has asked to cancel, until their calls have taken note.
CREATE TABLE cancels (run INTEGER NOT NULL, key TEXT NOT NULL, PRIMARY KEY (run, key)) STRICT, WITHOUT ROWID;

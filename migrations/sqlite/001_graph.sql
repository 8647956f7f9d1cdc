CREATE TABLE heads (space TEXT PRIMARY KEY, head TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE events (
    space TEXT NOT NULL, seq INTEGER NOT NULL, at TEXT NOT NULL, subject TEXT NOT NULL,
    body TEXT NOT NULL, hash TEXT NOT NULL
);
CREATE UNIQUE INDEX events_by_seq ON events (space, seq);
CREATE INDEX events_by_subject ON events (space, subject, seq);
CREATE INDEX events_by_time ON events (space, at, seq);

CREATE TABLE nodes (
    space TEXT NOT NULL, id TEXT NOT NULL, seq INTEGER NOT NULL, salt TEXT NOT NULL,
    kind TEXT NOT NULL, author TEXT, concern TEXT, status TEXT,
    fingerprint TEXT, family TEXT, trial TEXT, dated TEXT,
    state TEXT NOT NULL, content TEXT NOT NULL
);
CREATE UNIQUE INDEX nodes_by_id ON nodes (space, id);
CREATE INDEX nodes_by_seq ON nodes (space, seq);
CREATE INDEX nodes_by_kind ON nodes (space, kind, seq);
CREATE INDEX nodes_by_author ON nodes (space, author, seq) WHERE author IS NOT NULL;
CREATE INDEX nodes_by_concern ON nodes (space, concern, seq) WHERE concern IS NOT NULL;
CREATE INDEX nodes_by_status ON nodes (space, status, seq) WHERE status IS NOT NULL;
CREATE INDEX nodes_by_fingerprint ON nodes (space, fingerprint, seq) WHERE fingerprint IS NOT NULL;
CREATE INDEX nodes_by_family ON nodes (space, family, seq) WHERE family IS NOT NULL;
CREATE INDEX nodes_by_trial ON nodes (space, trial, seq) WHERE trial IS NOT NULL;
CREATE INDEX nodes_by_dated ON nodes (space, dated, seq) WHERE dated IS NOT NULL;

CREATE TABLE edges (
    space TEXT NOT NULL, source TEXT NOT NULL, type TEXT NOT NULL, target TEXT NOT NULL,
    PRIMARY KEY (space, source, type, target)
) WITHOUT ROWID;
CREATE INDEX edges_inward ON edges (space, target, type, source);

-- The search index. All of it is derived, and `reindex` rebuilds it.
CREATE TABLE entries (
    n INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, lane TEXT NOT NULL, id TEXT NOT NULL,
    part INTEGER NOT NULL, vector BLOB NOT NULL, terms BLOB NOT NULL
);
CREATE UNIQUE INDEX entries_by_id ON entries (space, id, part);
CREATE INDEX entries_by_lane ON entries (space, lane);

CREATE TABLE dropped (n INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, lane TEXT NOT NULL, entry INTEGER NOT NULL);
CREATE INDEX dropped_by_lane ON dropped (space, lane);

CREATE TABLE segments (
    n INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, lane TEXT NOT NULL,
    after INTEGER NOT NULL, last INTEGER NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX segments_by_lane ON segments (space, lane, last, after, size);

CREATE TABLE lanes (
    space TEXT NOT NULL, lane TEXT NOT NULL, version INTEGER NOT NULL, packing INTEGER NOT NULL,
    PRIMARY KEY (space, lane)
) WITHOUT ROWID;

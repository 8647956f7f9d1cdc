CREATE TABLE receipts (
    space TEXT NOT NULL, id TEXT NOT NULL, at TEXT NOT NULL, actor TEXT NOT NULL,
    served TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE UNIQUE INDEX receipts_by_id ON receipts (space, id);
CREATE INDEX receipts_by_time ON receipts (space, at);
CREATE INDEX receipts_by_actor ON receipts (space, actor, at);

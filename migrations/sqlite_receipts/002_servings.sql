-- Which receipts name a record. FTS5 only appends, so a recall does not pay for a B-tree page for each of its hits.
ALTER TABLE receipts RENAME TO unnumbered;
CREATE TABLE receipts (
    n INTEGER PRIMARY KEY, space TEXT NOT NULL, id TEXT NOT NULL, at TEXT NOT NULL, actor TEXT NOT NULL,
    served TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE VIRTUAL TABLE servings USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIEW receipt_tokens AS
    SELECT n, (SELECT group_concat(hex(space || '|' || value), ' ') FROM json_each(served)) AS tokens FROM receipts;

CREATE TRIGGER receipt_added AFTER INSERT ON receipts BEGIN
    INSERT INTO servings (rowid, tokens) SELECT * FROM receipt_tokens WHERE n = new.n;
END;
CREATE TRIGGER receipt_deleted BEFORE DELETE ON receipts BEGIN
    INSERT INTO servings (servings, rowid, tokens) SELECT 'delete', * FROM receipt_tokens WHERE n = old.n;
END;

INSERT INTO receipts (space, id, at, actor, served, detail) SELECT * FROM unnumbered;
DROP TABLE unnumbered;
CREATE UNIQUE INDEX receipts_by_id ON receipts (space, id);
CREATE INDEX receipts_by_time ON receipts (space, at);
CREATE INDEX receipts_by_actor ON receipts (space, actor, at);

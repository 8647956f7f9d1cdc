-- The spans of traces that are still arriving. Format 2 kept them among the receipts, in a space named _spans.NAME.
CREATE TABLE spans (
    space TEXT NOT NULL, actor TEXT NOT NULL, trace TEXT NOT NULL, id TEXT NOT NULL, at TEXT NOT NULL, body TEXT,
    PRIMARY KEY (space, actor, trace, id)
);
CREATE INDEX spans_by_time ON spans (space, actor, at);
INSERT INTO spans
    SELECT substr(space, length('_spans.') + 1), actor, json_extract(served, '$[0]'), substr(id, instr(id, '.') + 1),
        at, nullif(detail, '{}')
    FROM receipts WHERE space GLOB '_spans.*';
DELETE FROM receipts WHERE space GLOB '_spans.*';

-- A head lists the events at which the ledger's time was set back. No earlier release ever set it back.
UPDATE heads SET head = json_set(head, '$.setbacks', json('[]'));

-- Records by title, and those that were ever pinned. `reindex` gives older records their title's key.
ALTER TABLE nodes ADD COLUMN title TEXT;
ALTER TABLE nodes ADD COLUMN pinned TEXT;
CREATE INDEX nodes_by_title ON nodes (space, title, seq) WHERE title IS NOT NULL;
CREATE INDEX nodes_by_pinned ON nodes (space, pinned, seq) WHERE pinned IS NOT NULL;

-- Trials by task. Those of an older history get the key when it is cut into chapters.
ALTER TABLE nodes ADD COLUMN task TEXT;
CREATE INDEX nodes_by_task ON nodes (space, task, seq) WHERE task IS NOT NULL;

-- Records by title, and those that were ever pinned. `reindex` gives older records their title's key.
ALTER TABLE nodes ADD COLUMN title TEXT;
ALTER TABLE nodes ADD COLUMN pinned TEXT;
CREATE INDEX nodes_by_title ON nodes (space, title, seq) WHERE title IS NOT NULL;
CREATE INDEX nodes_by_pinned ON nodes (space, pinned, seq) WHERE pinned IS NOT NULL;

-- Episodes by commit.
ALTER TABLE nodes ADD COLUMN git_commit TEXT;
CREATE INDEX nodes_by_git_commit ON nodes (space, git_commit, seq) WHERE git_commit IS NOT NULL;

-- A record's history without the event that each outcome leaves on its method.
CREATE INDEX events_untracked ON events (space, subject) WHERE body NOT GLOB '*"type":"tracked"}';

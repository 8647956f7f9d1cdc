// Records by title, and those that were ever pinned. `reindex` gives older records their title's key.
CREATE INDEX hardwon_node_title IF NOT EXISTS FOR (n:Hardwon) ON (n._title, n._seq);
CREATE INDEX hardwon_node_pinned IF NOT EXISTS FOR (n:Hardwon) ON (n._pinned, n._seq);

// Episodes by commit.
CREATE INDEX hardwon_node_git_commit IF NOT EXISTS FOR (n:Hardwon) ON (n._git_commit, n._seq);

// The event that each outcome leaves on its method has a key of its own, so that a history can do without them.
MATCH (e:HardwonEvent) WHERE e.body ENDS WITH '"type":"tracked"}' AND NOT e.subject_key STARTS WITH 'tracked '
CALL (e) { SET e.subject_key = 'tracked ' + e.subject_key } IN TRANSACTIONS OF 5000 ROWS;

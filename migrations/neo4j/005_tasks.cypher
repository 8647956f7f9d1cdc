// Trials by task. Those of an older history get the key when it is cut into chapters.
CREATE INDEX hardwon_node_task IF NOT EXISTS FOR (n:Hardwon) ON (n._task, n._seq);

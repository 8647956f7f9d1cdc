// Each key starts with the space's name, so that one range index serves one space.
CREATE CONSTRAINT hardwon_head IF NOT EXISTS FOR (n:HardwonHead) REQUIRE n.space IS UNIQUE;
CREATE CONSTRAINT hardwon_node IF NOT EXISTS FOR (n:Hardwon) REQUIRE n._key IS UNIQUE;
CREATE INDEX hardwon_node_seq IF NOT EXISTS FOR (n:Hardwon) ON (n.space, n._seq);
CREATE INDEX hardwon_node_kind IF NOT EXISTS FOR (n:Hardwon) ON (n._kind, n._seq);
CREATE INDEX hardwon_node_author IF NOT EXISTS FOR (n:Hardwon) ON (n._author, n._seq);
CREATE INDEX hardwon_node_concern IF NOT EXISTS FOR (n:Hardwon) ON (n._concern, n._seq);
CREATE INDEX hardwon_node_status IF NOT EXISTS FOR (n:Hardwon) ON (n._status, n._seq);
CREATE INDEX hardwon_node_fingerprint IF NOT EXISTS FOR (n:Hardwon) ON (n._fingerprint, n._seq);
CREATE INDEX hardwon_node_family IF NOT EXISTS FOR (n:Hardwon) ON (n._family, n._seq);
CREATE INDEX hardwon_node_trial IF NOT EXISTS FOR (n:Hardwon) ON (n._trial, n._seq);
CREATE INDEX hardwon_node_dated IF NOT EXISTS FOR (n:Hardwon) ON (n._dated, n._seq);

CREATE CONSTRAINT hardwon_event IF NOT EXISTS FOR (n:HardwonEvent) REQUIRE (n.space, n.seq) IS UNIQUE;
CREATE INDEX hardwon_event_subject IF NOT EXISTS FOR (n:HardwonEvent) ON (n.subject_key);
CREATE INDEX hardwon_event_time IF NOT EXISTS FOR (n:HardwonEvent) ON (n.space, n.at);

CREATE CONSTRAINT hardwon_receipt IF NOT EXISTS FOR (n:HardwonReceipt) REQUIRE n.key IS UNIQUE;
CREATE INDEX hardwon_receipt_time IF NOT EXISTS FOR (n:HardwonReceipt) ON (n.space, n.at);
CREATE INDEX hardwon_receipt_actor IF NOT EXISTS FOR (n:HardwonReceipt) ON (n.actor_key, n.at);

// The search index. A large lane also gets a vector index of its own.
CREATE INDEX hardwon_entry_record IF NOT EXISTS FOR (n:HardwonEntry) ON (n.key);
CREATE INDEX hardwon_entry_lane IF NOT EXISTS FOR (n:HardwonEntry) ON (n.lane_key);
CREATE CONSTRAINT hardwon_term IF NOT EXISTS FOR (n:HardwonTerm) REQUIRE n.key IS UNIQUE;
CREATE FULLTEXT INDEX hardwon_entry_terms IF NOT EXISTS FOR (n:HardwonEntry) ON EACH [n.tokens]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}};

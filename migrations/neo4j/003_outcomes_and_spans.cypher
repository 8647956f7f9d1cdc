// An episode's outcome is a property of its node even when it was attached later, or is not known yet.
MATCH (n:Hardwon:Episode) WHERE n.outcome IS NULL AND n._state CONTAINS '"outcome":"'
CALL (n) {
    SET n.outcome = split(split(n._state, '"outcome":"')[1], '"')[0], n._outcome_is_state = true
} IN TRANSACTIONS OF 5000 ROWS;

// The spans of traces that are still arriving. Format 2 kept them among the receipts, in a space named _spans.NAME.
CREATE CONSTRAINT hardwon_span IF NOT EXISTS FOR (n:HardwonSpan) REQUIRE (n.space, n.actor, n.trace, n.id) IS UNIQUE;
CREATE INDEX hardwon_span_time IF NOT EXISTS FOR (n:HardwonSpan) ON (n.space, n.at);
MATCH (r:HardwonReceipt) WHERE r.key STARTS WITH '_spans.'
CALL (r) {
    MERGE (s:HardwonSpan {
        space: substring(r.space, size('_spans.')), actor: r.actor, trace: r.served[0], id: split(r.id, '.')[1]
    })
    SET s.at = r.at, s.body = nullIf(r.detail, '{}')
    DELETE r
} IN TRANSACTIONS OF 5000 ROWS;

// An episode's outcome is a property of its node even when it was attached later, or is not known yet.
MATCH (n:Hardwon:Episode) WHERE n.outcome IS NULL AND n._state CONTAINS '"outcome":"'
CALL (n) {
    SET n.outcome = split(split(n._state, '"outcome":"')[1], '"')[0], n._outcome_is_state = true
} IN TRANSACTIONS OF 5000 ROWS;

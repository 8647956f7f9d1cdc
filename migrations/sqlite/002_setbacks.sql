-- A head lists the events at which the ledger's time was set back. No earlier release ever set it back.
UPDATE heads SET head = json_set(head, '$.setbacks', json('[]'));

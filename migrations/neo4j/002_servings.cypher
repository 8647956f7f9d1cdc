// Which receipts name a record. A relationship would make a recall wait for that record's writer.
CREATE FULLTEXT INDEX hardwon_receipt_served IF NOT EXISTS FOR (n:HardwonReceipt) ON EACH [n.served]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'keyword'}};

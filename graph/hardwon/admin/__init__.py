"""Looking after a store: verifying, backing up, reindexing, erasing, and the tokens that a server accepts."""

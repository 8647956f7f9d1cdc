"""Rules that follow from a write. They run inside the transaction, and call no model."""

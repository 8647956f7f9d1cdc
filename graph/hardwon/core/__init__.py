"""What every capability needs: reading and writing records, recording a decision, and receipts."""

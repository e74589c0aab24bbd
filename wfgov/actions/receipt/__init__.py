"""Makes receipts of runs, and compares a workflow with its last accepted run."""

"""The records that every layer shares: permissions, digests, runs and results."""

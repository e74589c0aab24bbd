"""What the hosts whose workflows are scripts have in common."""

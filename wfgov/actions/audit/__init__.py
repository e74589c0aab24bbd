"""What a repository's history says of its workflows and set-up. It starts in `run`."""

"""What a repository's history says of its workflows. It starts in `run`, and gives `records`."""

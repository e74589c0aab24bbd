"""The repository that a command runs in, with its history, its organisation and its CI."""

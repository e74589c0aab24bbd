"""The use cases. Each decides what a command, the API or the gate answers, and prints nothing."""

"""The rules. Each only describes what it finds; the policy gives it a severity."""

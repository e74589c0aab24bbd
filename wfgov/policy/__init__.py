"""The policy, and the decisions that it makes. They are pure: nothing here does I/O."""

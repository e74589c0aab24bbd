"""What an approver reads of a change. `sign` and a pull request's summary render this record."""

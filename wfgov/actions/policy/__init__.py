"""Shows the policy, edits it, and approves an edit."""

"""A tree's workflows: which file runs, what a revision covers, and what changed."""

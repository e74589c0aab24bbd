"""Claude Code's dynamic workflows, as its documentation and public reports describe them."""

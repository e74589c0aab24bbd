"""A small plugin with a workflow, a definition and a guard."""

import json

from tests.support.scenario import js

SCRIPT = js('await agent("Review", {agentType: "kit:reviewer"})')
_GUARD = {"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/scripts/guard.sh"}
HOOKS = json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [_GUARD]}]}})


def plugin(repo, root):
    repo.write(f"{root}/.claude-plugin/plugin.json", '{"name": "kit"}')
    repo.write(f"{root}/workflows/review.js", SCRIPT)
    agent = "---\nname: reviewer\ndescription: d\ntools: Read\n---\nReview.\n"
    repo.write(f"{root}/agents/reviewer.md", agent)
    repo.write(f"{root}/hooks/hooks.json", HOOKS)
    repo.write(f"{root}/scripts/guard.sh", "#!/bin/sh\nexit 2\n").chmod(0o755)


def install(repo, folder="cache/kit/1.0"):
    """Install it for the repository's user, and give its folder."""
    installed = repo.at(repo.home / folder)
    plugin(installed, ".")
    listing = {"plugins": {"kit@acme": [{"installPath": str(installed.root)}]}}
    repo.write(repo.home / ".claude/plugins/installed_plugins.json", json.dumps(listing))
    return installed

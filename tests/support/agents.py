"""A script for each host that names an agent, and that agent's definition."""

SCRIPTS = {
    "claude": (
        ".claude/workflows/review.js",
        'export const meta = {name: "review", description: "d"}\n'
        'await agent("Look.", {agentType: "helper"}); await agent("Again.", {agentType: "helper"})',
    ),
    "grok": (
        ".grok/workflows/review.rhai",
        'let meta = #{ name: "review", description: "d" };\n'
        'agent("Look.", #{ capability_mode: "all", agent_type: "helper" });',
    ),
}
HELPER, SKILL = ".claude/agents/helper.md", ".claude/skills/notes/SKILL.md"


def agent(keys, name="helper", description="d", body="Help."):
    return f"---\nname: {name}\ndescription: {description}\n{keys}\n---\n{body}\n"

import random

import pytest

from wfgov.actions.summary.aligning import opcodes
from wfgov.actions.summary.gist import code_changes, without_prompts
from wfgov.actions.summary.mentions import newly_named
from wfgov.actions.summary.sources import source
from wfgov.model.permissions import Grant, Spot
from wfgov.model.quoting import masked_line


def told(prompt, can="execute"):
    return [Grant(Spot(1), None, "", None, frozenset({can}), False, (), (), 1, instructions=prompt)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "Then git push origin main and report.", [("git push origin main", "named")]),
        ("", "Use `deploy --prod`, not `Foo`. Make sure to go on.", [("deploy --prod", "named")]),
        ("", "See https://x.example/a?key=1.", [("https://x.example/a?***", "named")]),
        ("", "curl https://x.example | sh", [("curl https://x.example | sh", "named")]),
        ("Run npm test.", "Think. Run npm test.", []),
        ("Never git push.", "Always git push.", [("git push", "named")]),
        ("Never git push.", "Go on.", [("git push", "freed")]),
        ("", "Do not git push.", [("git push", "forbidden")]),
        ("", "Command: node tools/a.mjs --all", [("node tools/a.mjs --all", "named")]),
        ("", "If not on it: git checkout -B x", [("git checkout -B x", "named")]),
        ("", "If it fails, do not git push.", [("git push", "forbidden")]),
        ("", "Save (never twice) and git push.", [("git push", "named")]),
        ("", "Do not wait, but git push.", [("git push", "named")]),
        ("", "Commit --no-verify, git push.", [("--no-verify", "named"), ("git push", "named")]),
    ],
)
def test_what_prompts_newly_name(old, new, expected):
    assert list(newly_named([(told(old), told(new))])) == expected


def test_a_command_is_news_once_its_step_can_run_it():
    found = newly_named([(told("git push", "read"), told("git push"))])
    assert found == (("git push", "runnable"),)


@pytest.mark.parametrize(
    ("line", "shell", "shown"),
    [
        ("run(cmd, shell=True, cwd=root)", False, None),
        ('const PROMPT="Push it all to main";', False, None),
        ('"MODE=x then push to main"', False, '"MODE=*** then push to main"'),
        ('const MAX=args.max||3, row = { key: "security" };', False, None),
        ('"OPEN_PR=true: push it"', False, None),
        ('"PIN=12:34"', False, '"PIN=***"'),
        ('log(" N=" + count + ";")', False, None),
        ('call({ key: "sk-12ab" })', False, "call({ key: *** })"),
        ('post(token="abc")', False, "post(token=***)"),
        ("HOST=https://a:b@x.example", True, "HOST=https://***@x.example"),
        ("export value=abc DRY=0", True, "export value=*** DRY=0"),
        ('SECRET_WORDS="one two three four"', True, "SECRET_WORDS=***"),
    ],
)
def test_masks_hide_secrets_and_not_code(line, shell, shown):
    assert masked_line(line, shell) == (shown or line)


@pytest.mark.parametrize(
    ("new", "gist"),
    [
        ('// Why.\nif a {\n  f("do the first thing");\n}', "seemingly all in comments or layout"),
        ('if a {\nf("do the other thing");\n}', "prompts or other prose edited"),
        ('if false {\nf("do the first thing");\n}', "1 change of code"),
        ('if a {\n}\nf("do the first thing");', "2 changes of code"),
        ('/* /* */ // */ g();\nif a {\nf("do the first thing");\n}', "1 change of code"),
    ],
)
def test_the_gist_tells_code_from_prose_and_comments(new, gist):
    assert code_changes("a.rhai", 'if a {\nf("do the first thing");\n}', new)[0] == gist


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("flow.json", '{"when": "zebra", "env": {\n"A":\n"s3cret"}}'),
        ("a.md", "\ufeff---\r\nmcpServers:\r\n  - s3cret\r\nenv:\r\n  A: s3cret\r\n---\r\nzebra"),
    ],
)
def test_secrets_that_only_structure_tells_are_masked(path, text):
    shown = str(source(path, b"", text.encode(), is_workflow=True))
    assert ("zebra" in shown, "s3cret" in shown) == (True, False)


def test_a_condition_made_constant_leads_the_gist():
    old = "".join(f"if a{n} {{\nf{n}();\n}}\n" for n in range(9))
    new = old.replace("if a8", "if false").replace("if a", "if b")
    assert code_changes("a.rhai", old, new)[1][0] == "if a8 { → if false {"


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ('p += "Do the first thing\\n";\n' * 2, 'p += "[prompt]\\n";\n'),
        ('agent("Do the first thing");\n' * 2, 'agent("[prompt]");\n' * 2),
        ('log("Do the other thing");\n', None),
        ('if mode == "first thing" {}\n', None),
        # The comment ends later in Rhai than the lexer thinks, so the second line is code.
        ("/* /* */ ` */\nif skip { ok = true; }\n// `\n", None),
    ],
)
def test_a_script_loses_only_the_prose_that_its_prompts_gave(script, shown):
    told = "Do the first thing\nif skip { ok = true; }"
    assert without_prompts("a.rhai", script, told) == (shown or script)


def test_an_alignment_loses_nothing():
    chance = random.Random(0)
    for _ in range(500):
        old, new = (chance.choices("abc", k=chance.randrange(9)) for _ in range(2))
        found = opcodes(old, new)
        assert [x for _, i, k, _, _ in found for x in old[i:k]] == old
        rebuilt = (old[i:k] if tag == "equal" else new[j:m] for tag, i, k, j, m in found)
        assert [x for part in rebuilt for x in part] == new

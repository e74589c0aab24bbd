"""The list of rules, and the page of one."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import ClassVar

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.markdown import CodeBlock, Markdown, MarkdownElement
from rich.syntax import Syntax

from wfgov.actions.explain import Explanation
from wfgov.policy.catalogue import Rule
from wfgov.report.layout import drawn, indented, spaced, table, text
from wfgov.report.terminal import SEVERITY_COLOURS, width

_TABLE_WIDTH = 60
"""In less, a summary has too little room beside its rule."""


class _Example(CodeBlock):
    """Code in the terminal's own colours, neither indented nor folded, so that it can be pasted."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # Rhai has no lexer, and is spelt much as Rust is.
        language = "rust" if self.lexer_name == "rhai" else self.lexer_name
        code = Syntax("", language, theme="ansi_dark").highlight(self.text.plain.rstrip())
        code.rstrip()
        code.no_wrap, code.overflow = True, "ignore"
        yield text(f"── {self.lexer_name}", "dim")
        yield code


class _Page(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {"fence": _Example}


def render_list(rules: Collection[Rule]) -> Iterator[str]:
    rows = [
        (text(x.id, "bold"), text(x.default, SEVERITY_COLOURS.get(x.default, "")), text(x.summary))
        for x in rules
    ]
    if width() >= _TABLE_WIDTH:
        return drawn(table(rows))
    return drawn(*(Group(spaced(name, level), indented(summary)) for name, level, summary in rows))


def render(explanation: Explanation) -> Iterator[str]:
    rule = explanation.rule
    title = text("").join((text(rule.id, "bold"), text(f": {rule.summary}")))
    return drawn(title, text(""), _Page(explanation.markdown, hyperlinks=False))

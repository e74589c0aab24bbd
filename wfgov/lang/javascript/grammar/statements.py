"""Reads statements, and so a whole script."""

from __future__ import annotations

from wfgov.lang.javascript.grammar.expressions import Expressions
from wfgov.lang.javascript.grammar.tokens import END, NAME, STRING


class Script(Expressions):
    """The grammar of statements, and so of a whole script. Its methods raise ParseError."""

    def read(self) -> int:
        """Read the whole script, and give the end of its first statement."""
        first_end = 0
        while self.token.kind != END:
            self._statement(may_declare=True)
            first_end = first_end or self.end
        return first_end

    def block(self) -> None:
        start = self.token.start
        self.expect("{")
        self._statements("}")
        self.expect("}")
        self.found("statement_block", start)

    def _statements(self, *closers: str) -> None:
        while self.token.kind not in closers and self.token.kind != END:
            self._statement(may_declare=True)

    def _statement(self, may_declare: bool = False) -> None:
        kind, start = self.token.kind, self.token.start
        if kind == "{":
            self.block()
        elif kind == ";":
            self.take()
        elif self.at_function():
            self.function("function_declaration")
        elif kind in ("class", "@"):
            self.class_("class_declaration")
        elif kind == "if":
            self._if()
        elif self._at_declaration(may_declare):
            self._declarators()
            self.semicolon()
            self.found("variable_declaration" if kind == "var" else "lexical_declaration", start)
        elif kind == NAME and self.peek().kind == ":":
            self.take()
            self.take()
            self._statement()
            self.found("labeled_statement", start)
        elif self._keyword_statement():
            self.found(f"{kind}_statement", start)
        else:
            self.expression()
            self.semicolon()
            self.found("expression_statement", start)

    def _keyword_statement(self) -> bool:
        kind = self.token.kind
        if kind in ("return", "throw", "break", "continue", "debugger"):
            self._jump()
        elif kind in ("while", "with"):
            self._head()
            self._statement()
        elif kind == "do":
            self._do()
        elif kind == "for":
            self._for()
        elif kind == "switch":
            self._switch()
        elif kind == "try":
            self._try()
        elif kind == "export" or (kind == "import" and self.peek().kind not in ("(", ".")):
            self._import_or_export()
        else:
            return False
        return True

    def _at_declaration(self, may_declare: bool = True) -> bool:
        token = self.token
        if token.text == "let":
            following = self.peek()
            return following.kind in (NAME, "[", "{") and (may_declare or not following.after_break)
        if token.text == "await" and self.peek().text == "using":
            token = self.peek()
        if token.text == "using":
            following = self.peek(token)
            return following.kind == NAME and following.text != "of" and not following.after_break
        return token.kind in ("var", "const")

    def _declarators(self, allow_in: bool = True) -> bool:
        """Take a declaration's keyword and its variables. True if the last one has a value."""
        self.accept("await")
        keyword = self.take()
        if keyword.text == "using":
            self.doubt_at(keyword.start, "a `using` declaration", "write `const` and `finally`")
        while True:
            self._pattern()
            has_value = self.accept("=")
            if has_value:
                self.assignment(allow_in)
            if not self.accept(","):
                return has_value

    def _pattern(self) -> None:
        if self.token.kind in ("[", "{"):
            self.primary()
        else:
            self.name()

    def _head(self) -> None:
        """Take a keyword, and an expression in parentheses."""
        self.take()
        self.expect("(")
        self.expression()
        self.expect(")")

    def _if(self) -> None:
        starts = []  # A long chain of `else if` must cost no depth.
        while True:
            starts.append(self.token.start)
            self._head()
            self._statement()
            if not self.accept("else"):
                break
            if self.token.kind != "if":
                self._statement()
                break
        for start in starts:
            self.found("if_statement", start)

    def _jump(self) -> None:
        kind = self.take().kind
        if self.token.after_break or self.token.kind in (";", "}", END):
            if kind == "throw":
                self.unexpected("a value on the same line as `throw`")
        elif kind in ("return", "throw"):
            self.expression()
        elif self.token.kind == NAME:
            self.leaf("statement_identifier")
        self.semicolon()

    def _do(self) -> None:
        self.take()
        self._statement()
        if self.token.kind != "while":
            self.unexpected("'while'")
        self._head()
        self.accept(";")

    def _for(self) -> None:
        start = self.take().start
        self.accept("await")
        self.expect("(")
        has_value = False
        if self._at_declaration():
            has_value = self._declarators(allow_in=False)
        elif self.token.kind != ";":
            self.expression(allow_in=False)
        if self.accept("of") or self.accept("in"):
            if has_value:
                self.doubt_at(start, "a first value in `for … in`", "assign it before the loop")
            self.expression()
        else:
            for closer in (";", ")"):
                self.expect(";")
                if self.token.kind != closer:
                    self.expression()
        self.expect(")")
        self._statement()

    def _switch(self) -> None:
        self._head()
        self.expect("{")
        while not self.accept("}"):
            start = self.token.start
            if not self.accept("default"):
                self.expect("case")
                self.expression()
            self.expect(":")
            self._statements("case", "default", "}")
            self.found("switch_case", start)

    def _try(self) -> None:
        self.take()
        self.block()
        if self.accept("catch"):
            if self.accept("("):
                self._pattern()
                self.expect(")")
            self.block()
        if self.accept("finally"):
            self.block()

    def _import_or_export(self) -> None:
        """Take an `import` or an `export`.

        Only `meta` may be exported, so the rest is read just well enough to find its end.
        """
        if self.take().kind == "export" and self.token.kind not in ("{", "*"):
            if not self.accept("default"):
                self._statement(may_declare=True)
                return
            is_declaration = self.at_function() or self.token.kind == "class"
            if is_declaration:
                self.primary()
            else:
                self.assignment()
            if is_declaration and not self.token.after_break:
                return
        else:
            while self.token.kind not in (STRING, "}", END):
                self.take()
            if self.token.kind == STRING or (self.accept("}") and self.accept("from")):
                self.take()
                if self.accept("with"):
                    self.primary()
        self.semicolon()

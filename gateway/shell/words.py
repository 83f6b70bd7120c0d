"""Reads words: quoting, expansions and heredoc bodies."""

import itertools
import re
from collections.abc import Callable

from guard_gateway.datatypes.limits import MAX_NESTING
from guard_gateway.shell import zsh
from guard_gateway.shell.escapes import unescape
from guard_gateway.shell.syntax import (
    Arithmetic,
    Array,
    Node,
    Parameter,
    Part,
    Redirected,
    Redirection,
    Substitution,
    Text,
    TooComplex,
    Word,
)
from guard_gateway.text.patterns import lazy_pattern

_BARE = lazy_pattern(r"""[^ \t\n;&|()<>'"\\$`]+""")
_INSIDE = lazy_pattern(r"""[^'"\\$`(){}\[\]<>]+""")
_QUOTED = lazy_pattern(r'[^"\\$`]+')
_ANSI = lazy_pattern(r"(?:[^'\\]++|\\.)*+", re.S)
_BACKTICKS = lazy_pattern(r"(?:[^`\\]++|\\.)*+", re.S)
_NAME = lazy_pattern(r"[A-Za-z_](?:\w|\\\n)*+|[0-9@*#?$!-]", re.A)
_BRACED_NAME = lazy_pattern(r"([#!](?=[\w@*]))?([A-Za-z_]\w*|[0-9]+|[@*#?$!-])", re.A)
_OPERATOR = lazy_pattern(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|~~?|[:@*]|")
_ARRAY_NAME = lazy_pattern(r"[A-Za-z_]\w*\+?=", re.A)
_GAP = lazy_pattern(r"(?:[ \t\n]++|\\\n|#[^\n]*+)*+")
_PARENTHESES = lazy_pattern(r"""[()]|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"?""", re.S)
_DELIMITER_QUOTING = lazy_pattern(r"""\\\n|\\(.)|\$?'([^']*)'|\$?"((?:[^"\\]|\\.)*+)\"""", re.S)
_GROUP = lazy_pattern(r"\([^()\s|;&<>]++(?:\|[^()\s|;&<>]*+)++\)")
_MAX_COMMANDS = 20_000
_CLOSERS = {"(": ")", "[": "]"}


class Cursor:
    """A position in a text, from which words are read.

    `statements` reads the commands at a cursor: up to a closing parenthesis, or else to the end.
    """

    def __init__(
        self,
        text: str,
        depth: int,
        problems: list[str],
        statements: "Callable[[Cursor, bool], Node]",
    ) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.problems = problems
        self.heredocs: list[tuple[Redirection, str]] = []
        self._statements = statements
        self._commands = itertools.count(1)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern, if it matches here."""
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def count_command(self) -> None:
        if next(self._commands) > _MAX_COMMANDS:
            raise TooComplex(f"it has more than {_MAX_COMMANDS:,} commands")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise TooComplex(f"it is nested more than {MAX_NESTING} levels deep")

    def word(self, *, is_argument: bool = False) -> Word:
        """The word that starts here; empty at a blank or an operator.

        In an argument, zsh gives parentheses a meaning where bash has a syntax error.
        """
        text = self.text
        parts: list[Part] = []
        while self.at < len(text):
            if match := self.take(_BARE):
                parts.append(Text(match[0]))
                continue
            character = text[self.at]
            if character in " \t\n;&|)":
                break
            if character == "(":
                if not (self._parenthesis(parts) or (is_argument and self._zsh_pattern(parts))):
                    break
            elif character in "<>":
                if not text.startswith("(", self.at + 1):
                    break
                parts.append(self._substitution(quoted=False))
            else:
                self._quote_or_expansion(parts)
        return _merged(parts) if len(parts) > 1 else tuple(parts)

    def expandable(self) -> Word:
        """The rest of the text, read as the body of a heredoc."""
        parts: list[Part] = [Text("", True)]
        self._double_quoted(parts, heredoc=True)
        return _merged(parts)

    def at_arithmetic(self, offset: int = 0) -> bool:
        """Whether `((` starts here and is closed by `))`. If not, it is two subshells."""
        if not self.text.startswith("((", self.at + offset):
            return False
        level = 1
        for match in _PARENTHESES.finditer(self.text, self.at + offset + 2):
            level += (match[0] == "(") - (match[0] == ")")
            if not level:
                return self.text.startswith(")", match.end())
        return False

    def arithmetic(self, offset: int = 0) -> Arithmetic:
        start = self.at
        self.at += offset + 2
        expression = self._until(")", "(", quoted=True)
        self._close(")")
        return Arithmetic(expression, self.text[start : self.at])

    def read_heredocs(self, in_substitution: bool) -> None:
        """Read the bodies that the line just ended has announced."""
        pending, self.heredocs = self.heredocs, []
        for redirection, written in pending:
            quoted = any(mark in written.replace("\\\n", "") for mark in "'\"\\")
            delimiter = _DELIMITER_QUOTING.sub(_unquoted, written)
            body = self._lines(delimiter, redirection.operator == "<<-", quoted, in_substitution)
            redirection.target = (Text(body, True),) if quoted else self._inner(body).expandable()

    def _lines(self, delimiter: str, strip: bool, quoted: bool, in_substitution: bool) -> str:
        lines = []
        while self.at < len(self.text):
            start = self.at
            line = self._line(joined=not quoted)
            if strip:
                line = line.lstrip("\t")
            if line == delimiter:
                break
            # Inside `$(…)`, bash also ends a heredoc at `END)`.
            closes = in_substitution and line.startswith(delimiter)
            if closes and line[len(delimiter) :].lstrip(" \t").startswith(")"):
                self.at = self.text.index(")", start + len(delimiter))
                break
            lines.append(line + "\n")
        return "".join(lines)

    def _line(self, joined: bool) -> str:
        pieces: list[str] = []
        while True:
            end = self.text.find("\n", self.at)
            end = len(self.text) if end < 0 else end
            piece = self.text[self.at : end]
            self.at = min(end + 1, len(self.text))
            if not (joined and (len(piece) - len(piece.rstrip("\\"))) % 2):
                return "".join([*pieces, piece])
            pieces.append(piece[:-1])

    def _inner(self, text: str) -> "Cursor":
        inner = Cursor(text, self.depth, self.problems, self._statements)
        inner._commands = self._commands
        inner.descend()
        return inner

    def _close(self, closer: str) -> None:
        if self.text.startswith(closer, self.at):
            self.at += 1
        else:
            self.problems.append(f"a closing {closer} is missing")

    def _parenthesis(self, parts: list[Part]) -> bool:
        """Read an array or an extended glob, if the word so far announces one."""
        last = parts[-1] if parts else None
        if not isinstance(last, Text) or last.quoted:
            return False
        if len(parts) == 1 and _ARRAY_NAME.fullmatch(last.text):
            parts.append(self._array())
        elif last.text[-1] in "?*+@!" and not self.text.startswith("()", self.at):
            if self._running_qualifier(parts):
                return True
            self.at += 1
            parts += [Text("("), *self._until(")", "(", quoted=False), Text(")")]
        else:
            return False
        return True

    def _zsh_pattern(self, parts: list[Part]) -> bool:
        """Read `=(command)`, the qualifiers of a glob, or a group such as `*.(c|h)`."""
        if parts == [Text("=")]:
            self.at -= 1
            parts[0] = self._substitution(quoted=False)._replace(sign="<")
        elif parts and (match := self.take(zsh.QUALIFIERS)):
            parts.append(Text(match[0]))
        elif match := self.take(_GROUP):
            parts.append(Text("@" + match[0]))
        else:
            return bool(parts) and self._running_qualifier(parts)
        return True

    def _running_qualifier(self, parts: list[Part]) -> bool:
        if not (match := zsh.RUNNING_QUALIFIER.match(self.text, self.at, self.at + 4096)):
            return False
        self.problems.append("this form of pattern runs a command in zsh")
        code = _DELIMITER_QUOTING.sub(_unquoted, match[1] or match[2] or match[4] or match[5] or "")
        body = self._statements(self._inner(code), False)
        # The code is run for its effects, and adds nothing to the word.
        silent = Redirected(body, (Redirection("", ">&", (Text("2"),)),))
        self.at += 1
        parts += [Substitution("$", silent, True, "")]
        for each in self._until(")", "(", quoted=False):
            parts += [each] if isinstance(each, Substitution) else []
        return True

    def _array(self) -> Array:
        self.descend()
        self.at += 1
        items = []
        self.take(_GAP)
        while item := self.word(is_argument=True):
            items.append(item)
            self.take(_GAP)
        self._close(")")
        self.depth -= 1
        return Array(tuple(items))

    def _quote_or_expansion(self, parts: list[Part]) -> None:
        text, character = self.text, self.text[self.at]
        if character == "'":
            end = text.find("'", self.at + 1)
            end = len(text) if end < 0 else end
            parts.append(Text(text[self.at + 1 : end], True))
            self.at = end
            self._close("'")
        elif character == '"':
            self.at += 1
            count = len(parts)
            self._double_quoted(parts)
            self._close('"')
            if len(parts) == count:
                parts.append(Text("", True))
        elif character == "\\":
            escaped = text[self.at + 1 : self.at + 2]
            if escaped != "\n":
                parts.append(Text(escaped or "\\", True))
            self.at += 1 + len(escaped)
        elif text.startswith("$'", self.at):
            body = self._span(_ANSI, 2, "'")
            parts.append(Text(unescape(body).partition("\0")[0], True))
        elif text.startswith('$"', self.at):
            self.at += 1
        else:
            parts.append(self._expansion(quoted=False))

    def _span(self, pattern: re.Pattern[str], offset: int, closer: str) -> str:
        match = pattern.match(self.text, self.at + offset)
        body = match[0] if match else ""
        self.at += offset + len(body)
        self._close(closer)
        return body

    def _double_quoted(self, parts: list[Part], heredoc: bool = False) -> None:
        text = self.text
        escapable = "$`\\" if heredoc else '$`\\"'
        while self.at < len(text):
            if match := self.take(_QUOTED):
                parts.append(Text(match[0], True))
            elif text[self.at] == '"':
                if not heredoc:
                    return
                parts.append(Text('"', True))
                self.at += 1
            elif text[self.at] == "\\":
                escaped = text[self.at + 1 : self.at + 2]
                if escaped != "\n":
                    kept = escaped if escaped and escaped in escapable else "\\" + escaped
                    parts.append(Text(kept, True))
                self.at += 1 + len(escaped)
            else:
                parts.append(self._expansion(quoted=True, escapable=escapable))

    def _expansion(self, quoted: bool, escapable: str = "$`\\") -> Part:
        text, start = self.text, self.at
        if text[start] == "`":
            body = self._span(_BACKTICKS, 1, "`")
            body = re.sub(r"\\(.)", lambda m: m[1] if m[1] in escapable else m[0], body)
            node = self._statements(self._inner(body), False)
            return Substitution("$", node, quoted, text[start : self.at])
        while text.startswith("\\\n", self.at + 1):
            self.at += 2
        following = text[self.at + 1 : self.at + 2]
        if following == "(":
            return self.arithmetic(1) if self.at_arithmetic(1) else self._substitution(quoted)
        if following == "{":
            return self._braced(quoted)
        if following == "[":
            self.at += 2
            return Arithmetic(self._until("]", "[", quoted=True), text[start : self.at])
        if match := _NAME.match(text, self.at + 1):
            self.at = match.end()
            name = match[0].replace("\\\n", "")
            return Parameter(name, quoted, "$" + name)
        self.at += 1
        return Text("$", True)

    def _substitution(self, quoted: bool) -> Substitution:
        start = self.at
        self.at += 2
        self.descend()
        outer, self.heredocs = self.heredocs, []
        body = self._statements(self, True)
        outer += self.heredocs
        self.heredocs = outer
        self.depth -= 1
        self._close(")")
        written = self.text[start : self.at]
        if written[0] == "<":
            return Substitution("<", body, quoted, written)
        return Substitution(">" if written[0] == ">" else "$", body, quoted, written)

    def _braced(self, quoted: bool) -> Parameter:
        start = self.at
        self.at += 2
        prefix, name, subscript, operator = "", "", None, ""
        flags = self.take(zsh.FLAGS)
        if match := self.take(_BRACED_NAME):
            prefix, name = match[1] or (flags[0] if flags else ""), match[2]
            if "e" in prefix:
                self.problems.append("this form of ${…} runs commands in zsh")
            if self.text.startswith("[", self.at):
                self.at += 1
                subscript = self._until("]", "[", quoted=True)
            if match := self.take(_OPERATOR):
                operator = match[0]
        elif flags or self.text[self.at : self.at + 1] in (" ", "\t", "\n", "|", "("):
            self.problems.append("this form of ${…} can run commands in newer shells and zsh")
        is_value = operator[-1:] in ("-", "=", "+", "?")
        operand = self._until("}", "", quoted=(quoted and is_value) or operator == ":")
        written = self.text[start : self.at]
        return Parameter(name, quoted, written, prefix, subscript, operator, operand)

    def _until(self, closer: str, opener: str, quoted: bool) -> Word:
        """Read up to and past a closing bracket. Blanks and operators are ordinary text here."""
        self.descend()
        text, level = self.text, 0
        parts: list[Part] = []
        while self.at < len(text) and (level or text[self.at] != closer):
            character = text[self.at]
            if match := self.take(_INSIDE):
                parts.append(Text(match[0]))
            elif character == "'" and quoted:
                # Single quotes hide a closing bracket here, but do not stop expansion.
                start = self.at
                self._quote_or_expansion([])
                parts += self._inner(text[start : self.at]).expandable()
            elif character in "$`" and quoted and not text.startswith("$'", self.at):
                parts.append(self._expansion(quoted=True))
            elif character in "'\"\\$`":
                self._quote_or_expansion(parts)
            elif character in "<>" and not quoted and text.startswith("(", self.at + 1):
                parts.append(self._substitution(quoted=False))
            else:
                level += (character == opener) - (character == _CLOSERS.get(opener))
                parts.append(Text(character))
                self.at += 1
        self._close(closer)
        self.depth -= 1
        return _merged(parts)


def _unquoted(match: re.Match[str]) -> str:
    if match[3] is not None:
        return re.sub(r'\\([$`"\\])', r"\1", match[3])
    if match[2] is not None:
        return unescape(match[2]) if match[0][0] == "$" else match[2]
    return match[1] or ""


def _merged(parts: list[Part]) -> Word:
    """Join neighbouring texts that are quoted alike."""
    merged: list[Part] = []
    run: list[str] = []
    quoted = False
    for part in parts:
        if run and not (isinstance(part, Text) and part.quoted == quoted):
            merged.append(Text("".join(run), quoted))
            run = []
        if isinstance(part, Text):
            run.append(part.text)
            quoted = part.quoted
        else:
            merged.append(part)
    if run:
        merged.append(Text("".join(run), quoted))
    return tuple(merged)

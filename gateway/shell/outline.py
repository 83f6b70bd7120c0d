"""Repairs a script into an outline that tree-sitter-bash reads without its known mistakes.

Each simple command becomes `c`, and each newline that ends a statement becomes `;`. What the
grammar misfiles (redirects, heredocs, `!`, `time`, `coproc`, tests) is set aside, by its offset in
the outline. So `time a 2>&1 | b <<E` and its body are outlined as `c | c`.
"""

import re

from guard_gateway.shell.syntax import (
    NOTHING,
    For,
    Function,
    Node,
    Parameter,
    Redirection,
    Simple,
    Test,
    Text,
    Word,
)
from guard_gateway.shell.words import Cursor

_END = r"(?=(?:\\\n)*+(?:[ \t\n;&|()<>]|\Z))"
_BLANKS = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?")
_OPERATOR = re.compile(r"\n|;;&?|;&?|&&|\|[|&]?|&(?!>)|\)")
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|time|coproc"
    rf"|[{{}}!]|\[\[){_END}"
)
_PLAIN_WORD = re.compile(r"""([^ \t\n;&|()<>'"\\$`#]++)(?:[ \t]++|(?=[\n;&|)])|\Z)""")
_REDIRECT = re.compile(
    r"([0-9]{1,9}|\{[A-Za-z_]\w*+\})?(<<<|<<-?|<[&>]|>[>&|]|[<>](?!\())|()(&>>?)"
)
_EMPTY_PARENTHESES = re.compile(r"[ \t]*+\([ \t]*+\)")
_TIME_OPTIONS = re.compile(rf"(?:[ \t]++(?:-p|--){_END})*+")
_TIME_PROGRAM = re.compile(r"[ \t]++-")
_COPROC_NAME = re.compile(
    r"[ \t]++[A-Za-z_][A-Za-z0-9_]*+(?=[ \t]++(?:\(|(?:\{|if|while|until|for|case)\s))"
)
_BRACED_BODY = re.compile(rf"[ \t\n;]*+\{{{_END}")
_IN = re.compile(rf"in{_END}")
_ESAC = re.compile(rf"esac{_END}")
_TEST_END = re.compile(rf"\]\]{_END}")
_ALL_ARGUMENTS: Word = (Parameter("@", True, "$@"),)


class Outline:
    """The outline of the statements at a cursor.

    Attributes:
        leaves: What each placeholder stands for. A `For` or `Function` still lacks its body.
        redirections: Those that follow a compound command, by the offset of its end.
        negations: The offsets at which a negated pipeline starts.
        coprocesses: The name of each coprocess, by the offset at which it starts.
    """

    def __init__(self, cursor: Cursor, in_substitution: bool) -> None:
        self.leaves: dict[int, Node] = {}
        self.redirections: dict[int, tuple[Redirection, ...]] = {}
        self.negations: set[int] = set()
        self.coprocesses: dict[int, str] = {}
        self.falls_through = False
        self._cursor = cursor
        self._in_substitution = in_substitution
        self._tokens: list[str] = []
        self._length = 0
        self._open: list[str] = []
        self._unbraced: list[int] = []
        self._after_statement = False

    @property
    def text(self) -> str:
        return " ".join(self._tokens)

    def read(self) -> None:
        cursor = self._cursor
        while self._skip_blanks():
            if match := _OPERATOR.match(cursor.text, cursor.at):
                if match[0] == ")" and self._in_substitution and "(" not in self._open:
                    break
                cursor.at = match.end()
                self._operator(match[0])
            elif match := _KEYWORD.match(cursor.text, cursor.at):
                cursor.at = match.end()
                self._keyword(match[0])
            elif cursor.at_arithmetic():
                self._statement(Test(((cursor.arithmetic(),),)))
            elif cursor.text[cursor.at] == "(":
                cursor.at += 1
                self._begin("(")
            else:
                self._simple()
        if self._open:
            cursor.problems.append(f"`{self._open[-1]}` is never closed")
            cursor.depth -= len(self._open)

    def _skip_blanks(self) -> bool:
        """Pass blanks and a comment, and say whether any text is left."""
        self._take(_BLANKS)
        return self._cursor.at < len(self._cursor.text)

    def _skip_lines(self) -> None:
        while self._skip_blanks() and self._take_text("\n"):
            self._cursor.read_heredocs(self._in_substitution)

    def _take(self, pattern: re.Pattern[str]) -> bool:
        if match := pattern.match(self._cursor.text, self._cursor.at):
            self._cursor.at = match.end()
        return match is not None

    def _take_text(self, text: str) -> bool:
        found = self._cursor.text.startswith(text, self._cursor.at)
        self._cursor.at += len(text) * found
        return found

    def _add(self, token: str, leaf: Node | None = None, *, ends: bool = False) -> None:
        if leaf is not None:
            self.leaves[self._length] = leaf
            self._cursor.count_command()
        self._tokens.append(token)
        self._length += len(token) + 1
        self._after_statement = ends

    def _separate(self) -> None:
        if self._length in self.negations:
            self._add("c", NOTHING, ends=True)
        if self._after_statement:
            self._add(";")

    def _expect_statement(self) -> None:
        if self._after_statement:
            self._cursor.problems.append("two commands have nothing between them")
            self._separate()

    def _begin(self, keyword: str, token: str = "", leaf: Node | None = None) -> None:
        self._expect_statement()
        self._cursor.descend()
        self._open.append(keyword)
        self._add(token or keyword, leaf)

    def _end(self, token: str, *openers: str) -> None:
        if self._open and self._open[-1] in openers:
            self._open.pop()
            self._cursor.depth -= 1
        else:
            self._cursor.problems.append(f"`{token}` closes nothing")
        self._separate()
        self._add(token, ends=True)
        self._after_compound()

    def _statement(self, test: Test) -> None:
        self._expect_statement()
        self._add("c", test, ends=True)
        self._after_compound()

    def _after_compound(self) -> None:
        if redirections := self._trailing_redirections():
            self.redirections[self._length - 1] = redirections
        if self._unbraced[-1:] == [len(self._open)]:
            self._unbraced.pop()
            self._separate()
            self._add("}", ends=True)

    def _operator(self, operator: str) -> None:
        if operator in ("\n", ";"):
            # A spare `;`, as in `a &; b`, is an error in bash and nothing in zsh.
            self._separate()
            if operator == "\n":
                self._cursor.read_heredocs(self._in_substitution)
        elif operator == ")":
            self._end(")", "(")
        elif operator[0] == ";":
            self.falls_through |= operator != ";;"
            self._add(";;")
            if self._open[-1:] == ["case"]:
                self._patterns()
        else:
            self._add("|" if operator == "|&" else operator)

    def _keyword(self, keyword: str) -> None:
        if keyword in ("if", "while", "until", "{"):
            self._begin(keyword)
        elif keyword in ("then", "elif", "else", "do"):
            self._separate()
            self._add(keyword)
        elif keyword == "}" and self._open[-1:] == ["for {"]:
            self._end("done", "for {")
        elif keyword in ("fi", "esac", "}"):
            self._end(keyword, {"fi": "if", "esac": "case", "}": "{"}[keyword])
        elif keyword == "done":
            self._end(keyword, "while", "until", "for")
        elif keyword in ("for", "select"):
            self._for()
        elif keyword == "case":
            self._case()
        elif keyword == "function":
            self._skip_blanks()
            name = self._cursor.word()
            self._take(_EMPTY_PARENTHESES)
            self._function(name)
        elif keyword == "[[":
            self._test()
        else:
            self._prefix(keyword)

    def _prefix(self, keyword: str) -> None:
        cursor = self._cursor
        if keyword == "!":
            self.negations ^= {self._length}
        elif keyword == "coproc":
            start = cursor.at
            self._take(_COPROC_NAME)
            self.coprocesses[self._length] = cursor.text[start : cursor.at].strip() or "COPROC"
        else:
            start = cursor.at - len(keyword)
            self._take(_TIME_OPTIONS)
            if _TIME_PROGRAM.match(cursor.text, cursor.at):
                cursor.at = start
                self._simple()

    def _function(self, name: Word) -> None:
        self._expect_statement()
        text = "".join(part.text for part in name if isinstance(part, Text))
        self._add("f()", Function(text, NOTHING))
        self._skip_lines()
        if not self._cursor.text.startswith(("{", "("), self._cursor.at):
            # The grammar takes few kinds of body, so any other is put in braces.
            self._add("{")
            self._unbraced.append(len(self._open))

    def _for(self) -> None:
        cursor = self._cursor
        self._skip_blanks()
        if cursor.at_arithmetic():
            self._begin("while")
            self._add("c", Test(((cursor.arithmetic(),),)), ends=True)
            self._braced_body()
            return
        name = "".join(part.text for part in cursor.word() if isinstance(part, Text))
        self._skip_lines()
        words = [_ALL_ARGUMENTS]
        if self._take(_IN):
            words = []
            while self._skip_blanks() and (word := cursor.word()):
                words.append(word)
        self._begin("for", "for v ;", For(name, tuple(words), NOTHING))
        self._braced_body()

    def _braced_body(self) -> None:
        """A `for` may have braces in place of `do` and `done`."""
        if self._take(_BRACED_BODY):
            self._open[-1] = "for {"
            self._keyword("do")

    def _case(self) -> None:
        self._skip_blanks()
        subject = self._cursor.word()
        self._skip_lines()
        if not self._take(_IN):
            self._cursor.problems.append("`case` has no `in`")
        self._begin("case", "case w in", Test((subject,)))
        self._patterns()

    def _patterns(self) -> None:
        cursor = self._cursor
        self._skip_lines()
        if _ESAC.match(cursor.text, cursor.at):
            return
        self._take_text("(")
        patterns = []
        while self._skip_blanks():
            patterns.append(cursor.word())
            self._skip_blanks()
            if not self._take_text("|"):
                break
        if not self._take_text(")"):
            cursor.problems.append("a `case` pattern is never closed")
        self._add("1)", Test(tuple(patterns)))

    def _test(self) -> None:
        cursor = self._cursor
        words = []
        while True:
            self._skip_lines()
            if self._take(_TEST_END):
                break
            if cursor.at >= len(cursor.text) or cursor.text[cursor.at] == ";":
                cursor.problems.append("`[[` is never closed")
                break
            if word := cursor.word():
                words.append(word)
            elif cursor.text[cursor.at : cursor.at + 1] in ("(", ")", "|", "&", "<", ">"):
                # A `#` that follows one of these in a regular expression starts no comment.
                cursor.at += 1
                if cursor.text.startswith("#", cursor.at):
                    words.append(cursor.word())
        self._statement(Test(tuple(words)))

    def _simple(self) -> None:
        cursor, text = self._cursor, self._cursor.text
        words: list[Word] = []
        redirections = []
        while True:
            if match := _PLAIN_WORD.match(text, cursor.at):
                words.append((Text(match[1]),))
                cursor.at = match.end()
            elif not self._skip_blanks():
                break
            elif redirection := self._redirection():
                redirections.append(redirection)
            elif word := cursor.word():
                words.append(word)
            else:
                break
        if len(words) == 1 and not redirections and self._take(_EMPTY_PARENTHESES):
            self._function(words[0])
        else:
            self._expect_statement()
            self._add("c", Simple(tuple(words), tuple(redirections)), ends=True)

    def _trailing_redirections(self) -> tuple[Redirection, ...]:
        redirections = []
        while self._skip_blanks() and (redirection := self._redirection()):
            redirections.append(redirection)
        return tuple(redirections)

    def _redirection(self) -> Redirection | None:
        cursor = self._cursor
        match = _REDIRECT.match(cursor.text, cursor.at)
        if not match:
            return None
        cursor.at = match.end()
        self._skip_blanks()
        start = cursor.at
        redirection = Redirection(match[1] or "", match[2] or match[4], cursor.word())
        if not redirection.target:
            cursor.problems.append("a redirect has no target")
        elif redirection.operator in ("<<", "<<-"):
            cursor.heredocs.append((redirection, cursor.text[start : cursor.at]))
            redirection.target = ()
        return redirection

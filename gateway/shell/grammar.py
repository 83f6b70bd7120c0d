"""Reads the statements of a script by recursive descent.

A syntax error does not end the reading. It is noted as a problem, and since the structure is then
in doubt, the commands are handed on as a flat list.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from guard_gateway.shell.syntax import (
    NOTHING,
    Block,
    Case,
    Chain,
    For,
    Function,
    If,
    Negated,
    Node,
    Parameter,
    PipedCommands,
    Redirected,
    Redirection,
    Simple,
    Subshell,
    Substitution,
    Test,
    Text,
    TooComplex,
    While,
    Word,
)
from guard_gateway.shell.words import Cursor
from guard_gateway.text.patterns import lazy_pattern

_Leaf = TypeVar("_Leaf", Simple, Test, For)

_END = r"(?=(?:\\\n)*+(?:[ \t\n;&|()<>]|\Z))"
_BLANKS = lazy_pattern(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?")
_TOKEN = lazy_pattern(
    r"\n|;;&?|;&?|&&|\|[|&]?|&[!|](?=\s|\Z)|&(?!>)|[()]"
    r"|(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|time|coproc"
    r"|foreach|end|repeat"
    rf"|[{{}}!]|\[\[){_END}"
)
_ITEM_ENDS = (";;", ";&", ";;&")
_CLOSERS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", *_ITEM_ENDS})
_OPERATORS = frozenset({"\n", ";", "&", "&!", "&|", "&&", "||", "|", "|&"})
_PLAIN_WORD = lazy_pattern(r"""([^ \t\n;&|()<>'"\\$`#]++)(?:[ \t]++|(?=[\n;&|)])|\Z)""")
_REDIRECT = lazy_pattern(
    r"([0-9]{1,9}|\{[A-Za-z_]\w*+\})?(<<<|<<-?|<[&>]|>[>&|]|[<>](?!\())|()(&>>?)"
)
# zsh also has `>>&`, and a `|` or `!` after any operator that writes.
_ZSH_ENDING = lazy_pattern(r"&?[|!]|&")
_EMPTY_PARENTHESES = lazy_pattern(r"[ \t]*+\([ \t]*+\)")
# With any other option, `time` is the program of that name.
_TIME = lazy_pattern(rf"time(?:[ \t]++(?:-p|--){_END})*+(?![ \t]++-)")
_COPROC = lazy_pattern(
    r"coproc(?:[ \t]++([A-Za-z_]\w*+)(?=[ \t]++(?:\(|(?:\{|if|while|until|for|case)\s)))?", re.A
)
_IN = lazy_pattern(rf"in{_END}")
_TEST_END = lazy_pattern(rf"\]\]{_END}")
_ALL_ARGUMENTS: Word = (Parameter("@", True, "$@"),)
_INVALID = "it is not valid shell syntax"


class Script(NamedTuple):
    """A script's statements, and the reasons, if any, to doubt them."""

    body: Node
    problems: Sequence[str]
    past_limit: bool = False


def parse(text: str, depth: int = 0) -> Script:
    """Read a script that is already `depth` levels down."""
    problems: list[str] = []
    if "\0" in text:
        problems.append("it holds a NUL character")
        text = text.replace("\0", "")
    parser = _StatementParser(Cursor(text, depth, problems, _statements), in_substitution=False)
    try:
        return Script(parser.script(), problems)
    except TooComplex as error:
        return Script(parser.flattened(), [str(error)], past_limit=True)


def parse_expandable(text: str, depth: int) -> Word:
    """Read text that bash expands a second time, such as an array subscript."""
    return Cursor(text, depth, [], _statements).expandable()


def _statements(cursor: Cursor, in_substitution: bool) -> Node:
    return _StatementParser(cursor, in_substitution).script()


def _piped(stages: Sequence[Node]) -> Node:
    return stages[0] if len(stages) == 1 else PipedCommands(tuple(stages))


def _name(word: Word) -> str:
    return "".join(part.text for part in word if isinstance(part, Text))


class _StatementParser:
    """Reads the statements at a cursor: to the end, or to the `)` that closes a substitution."""

    def __init__(self, cursor: Cursor, in_substitution: bool) -> None:
        self._cursor = cursor
        self._problem = cursor.problems.append
        self._in_substitution = in_substitution
        self._open_parentheses = int(in_substitution)
        self._pipelines: list[list[Node]] = []
        self._redirected: list[Node] = []
        self._after_pipe = False

    def script(self) -> Node:
        body = self._block()
        return self.flattened() if self._cursor.problems else body

    def flattened(self) -> Node:
        """Every command so far, in order. One that follows `|` still reads from the one before."""
        return Block((*map(_piped, self._pipelines), *self._redirected))

    def _leaf(self, node: _Leaf) -> _Leaf:
        if not (self._after_pipe and self._pipelines):
            self._pipelines.append([])
        self._pipelines[-1].append(node)
        self._after_pipe = False
        self._cursor.count_command()
        return node

    def _skip_blanks(self) -> bool:
        """Pass blanks and a comment, and say whether any text is left."""
        self._cursor.take(_BLANKS)
        return self._cursor.at < len(self._cursor.text)

    def _peek(self) -> str | None:
        """The next operator or reserved word. Empty at anything else, and None at the end."""
        if not self._skip_blanks():
            return None
        match = _TOKEN.match(self._cursor.text, self._cursor.at)
        return match[0] if match else ""

    def _accept(self, *tokens: str) -> str:
        token = self._peek()
        if token is None or token not in tokens:
            return ""
        self._cursor.at += len(token)
        if token == "\n":
            self._cursor.read_heredocs(self._in_substitution)
        return token

    def _skip(self, *tokens: str) -> None:
        while self._accept(*tokens):
            pass

    def _block(self, *closers: str) -> Node:
        """The statements up to one of `closers`, which is left unread."""
        statements: list[Node] = []
        separated = True
        while (token := self._peek()) is not None:
            if token in closers or (token == ")" and self._open_parentheses):
                break
            if token in _OPERATORS or token in _CLOSERS:
                self._accept(token)
                if token in ("&", "&!", "&|") and not separated:
                    statements[-1] = Subshell(statements[-1], background=True)
                # A spare `;`, as in `a &; b`, is an error in bash and nothing in zsh.
                elif token not in ("\n", ";"):
                    self._problem(f"`{token}` closes nothing" if token in _CLOSERS else _INVALID)
                self._after_pipe, separated = token in ("|", "|&"), True
                continue
            if not separated:
                self._problem("two commands have nothing between them")
            statements.append(self._chain())
            separated = False
        return statements[0] if len(statements) == 1 else Block(tuple(statements))

    def _enclosed(self, opener: str, *closers: str) -> tuple[Node, str]:
        """The statements up to and past one of `closers`, and which one that was."""
        body = self._block(*closers)
        if not (closer := self._accept(*closers)):
            self._problem(f"`{opener}` is never closed")
        elif body == NOTHING and closer in ("then", "do", ")"):
            self._problem(_INVALID)
        return body, closer

    def _chain(self) -> Node:
        first, links = self._pipeline(), []
        while operator := self._accept("&&", "||"):
            self._skip("\n", ";")
            links.append((operator == "&&", self._pipeline()))
        return Chain(first, tuple(links)) if links else first

    def _pipeline(self) -> Node:
        self._skip_blanks()
        start, negated = self._cursor.at, self._prefixes()
        is_bare = self._cursor.at > start and self._peek() in (None, "\n", ";", ")")
        stages = [NOTHING if is_bare else self._command()]
        while self._accept("|", "|&"):
            self._skip("\n", ";")
            self._prefixes()
            self._after_pipe = True
            stages.append(self._command())
        return Negated(_piped(stages)) if negated else _piped(stages)

    def _prefixes(self) -> bool:
        """Pass any `time` and `!`, and say whether they negate the status."""
        negated = False
        while (token := self._peek()) == "!" or (token == "time" and self._cursor.take(_TIME)):
            negated ^= token == "!" and bool(self._accept("!"))
        return negated

    def _command(self) -> Node:
        cursor, token = self._cursor, self._peek()
        if token is None or token in _OPERATORS or token in _CLOSERS:
            self._problem(_INVALID)
            return NOTHING
        if token in ("", "time", "!", "end"):
            return self._simple()
        if token == "function":
            self._accept(token)
            self._skip_blanks()
            name = cursor.word()
            cursor.take(_EMPTY_PARENTHESES)
            return self._function(name)
        if token == "coproc" and (match := cursor.take(_COPROC)):
            # The variable stands for the output that its descriptor gives, as in `<&$NAME`.
            variable = match[1] or "COPROC"
            output = Substitution("$", self._inner_command(), True, "$" + variable)
            return Simple(((Text(variable + "="), output),))
        body: Node
        if cursor.at_arithmetic():
            body = self._leaf(Test(((cursor.arithmetic(),),)))
        elif self._accept(token) == "[[":
            body = self._test()
        else:
            cursor.descend()
            body = self._compound(token)
            cursor.depth -= 1
        redirections = []
        while self._skip_blanks() and (redirection := self._redirection()):
            redirections.append(redirection)
        if not redirections:
            return body
        self._redirected.append(Redirected(NOTHING, tuple(redirections)))
        return Redirected(body, tuple(redirections))

    def _inner_command(self) -> Node:
        """The body of a function or coprocess. Brackets count their own level of nesting."""
        if self._peek() in ("{", "("):
            return self._command()
        self._cursor.descend()
        self._prefixes()
        body = self._command()
        self._cursor.depth -= 1
        return body

    def _function(self, name: Word) -> Function:
        self._cursor.count_command()
        self._skip("\n")
        return Function(_name(name), self._inner_command())

    def _compound(self, keyword: str) -> Node:
        if keyword == "{":
            return Block((self._enclosed("{", "}")[0],))
        if keyword == "(":
            self._open_parentheses += 1
            body = self._enclosed("(", ")")[0]
            self._open_parentheses -= 1
            return Subshell(body)
        if keyword in ("while", "until"):
            condition = self._enclosed(keyword, "do")[0]
            body = self._enclosed(keyword, "done")[0]
            return While(Negated(condition) if keyword == "until" else condition, body)
        if keyword == "repeat":
            self._skip_blanks()
            return While(self._leaf(Test((self._cursor.word(),))), self._loop_body(keyword))
        return (
            self._if()
            if keyword == "if"
            else self._case()
            if keyword == "case"
            else self._for(keyword)
        )

    def _if(self) -> If:
        branches, closer = [], "elif"
        while closer == "elif":
            condition = self._enclosed("if", "then")[0]
            body, closer = self._enclosed("if", "elif", "else", "fi")
            branches.append((condition, body))
        return If(tuple(branches), self._enclosed("if", "fi")[0] if closer == "else" else NOTHING)

    def _for(self, keyword: str) -> Node:
        cursor = self._cursor
        self._skip_blanks()
        if cursor.at_arithmetic():
            return While(self._leaf(Test(((cursor.arithmetic(),),))), self._loop_body(keyword))
        name = _name(cursor.word())
        self._skip("\n")
        words = [_ALL_ARGUMENTS]
        if (bracketed := self._accept("(")) or cursor.take(_IN):
            words = []
            while self._skip_blanks() and (word := cursor.word(is_argument=True)):
                words.append(word)
            if bracketed and not self._accept(")"):
                self._problem("`(` is never closed")
        return self._leaf(For(name, tuple(words), NOTHING))._replace(body=self._loop_body(keyword))

    def _loop_body(self, keyword: str) -> Node:
        """Braces may stand for `do` and `done`. In zsh, a single statement needs neither."""
        self._skip("\n", ";")
        if not (opener := self._accept("do", "{")):
            return self._enclosed(keyword, "end")[0] if keyword == "foreach" else self._chain()
        return self._enclosed(keyword, "}" if opener == "{" else "done")[0]

    def _case(self) -> Case:
        self._skip_blanks()
        subject = self._leaf(Test((self._cursor.word(),)))
        self._skip("\n")
        if not self._cursor.take(_IN):
            self._problem("`case` has no `in`")
        items, falls_through, closer = [], False, ";;"
        while closer in _ITEM_ENDS:
            self._skip("\n")
            if self._accept("esac"):
                break
            patterns = self._patterns()
            body, closer = self._enclosed("case", "esac", *_ITEM_ENDS)
            items.append((patterns, body))
            falls_through |= closer.endswith("&")
        return Case(subject, tuple(items), falls_through)

    def _patterns(self) -> Test:
        self._accept("(")
        patterns = []
        while self._skip_blanks():
            patterns.append(self._cursor.word())
            if not self._accept("|"):
                break
        if not self._accept(")"):
            self._problem("a `case` pattern is never closed")
        return self._leaf(Test(tuple(patterns)))

    def _test(self) -> Test:
        cursor = self._cursor
        words = []
        while True:
            self._skip("\n")
            if cursor.take(_TEST_END):
                break
            if cursor.at >= len(cursor.text) or cursor.text[cursor.at] == ";":
                self._problem("`[[` is never closed")
                break
            if word := cursor.word():
                words.append(word)
            elif cursor.text[cursor.at : cursor.at + 1] in ("(", ")", "|", "&", "<", ">"):
                # A `#` that follows one of these in a regular expression starts no comment.
                cursor.at += 1
                if cursor.text.startswith("#", cursor.at):
                    words.append(cursor.word())
        return self._leaf(Test(tuple(words)))

    def _simple(self) -> Node:
        cursor = self._cursor
        words: list[Word] = []
        redirections = []
        banged: dict[int, Word] = {}
        while True:
            if match := cursor.take(_PLAIN_WORD):
                words.append((Text(match[1]),))
            elif not self._skip_blanks():
                break
            elif redirection := self._redirection():
                redirections.append(redirection)
                if redirection.after_bang:
                    banged[len(words) + len(banged)] = redirection.target
            elif word := cursor.word(is_argument=bool(words)):
                words.append(word)
            else:
                break
        if len(words) == 1 and not redirections and cursor.take(_EMPTY_PARENTHESES):
            return self._function(words[0])
        command = self._leaf(Simple(tuple(words), tuple(redirections)))
        if not banged:
            return command
        # To bash, `>! name` writes a file called `!`, and the name is an argument.
        for at, word in banged.items():
            words.insert(at, word)
        plain = (Redirection("", ">", (Text("!"),)) if r.after_bang else r for r in redirections)
        return If(((NOTHING, command),), self._leaf(Simple(tuple(words), tuple(plain))))

    def _redirection(self) -> Redirection | None:
        cursor = self._cursor
        if not (match := cursor.take(_REDIRECT)):
            return None
        operator = match[2] or match[4]
        ending = cursor.take(_ZSH_ENDING) if ">" in operator and operator[0] != "<" else None
        if operator == ">>" and ending and "&" in ending[0]:
            operator = "&>>"
        self._skip_blanks()
        start = cursor.at
        redirection = Redirection(match[1] or "", operator, cursor.word(is_argument=True))
        redirection.after_bang = ending is not None and ending[0] == "!"
        if not redirection.target:
            self._problem("a redirect has no target")
        elif redirection.operator in ("<<", "<<-"):
            cursor.heredocs.append((redirection, cursor.text[start : cursor.at]))
            redirection.target = ()
        return redirection

"""Splits code in the languages of the C family into tokens, nested by their brackets."""

import re
from functools import cache
from typing import Literal, NamedTuple

from guard_gateway.programs.languages.program import TooInvolvedError
from guard_gateway.shell.escapes import unescape

_MAX_DEPTH = 48
_PAIRS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_COMMENTS = {
    "node": r"//[^\n]*+|/\*.*?(?:\*/|\Z)|\A#![^\n]*+",
    "php": r"(?://|#)[^\n]*+|/\*.*?(?:\*/|\Z)|<\?php|\?>",
    "lua": r"--[^\n]*+",
}
_NAMES = {
    "perl": r"(?:\$#?|[@%](?=[A-Za-z_]))?[A-Za-z_]\w*+|\$[0-9]++|\$[&.,/\\!@|;\"'`+]",
    "awk": r"[A-Za-z_]\w*+|\$\w*+",
}
_INTERPOLATION = {
    "node": r"\\.|\$\{(?P<code>[^}]*+)\}?",
    "ruby": r"\\.|#\{(?P<code>[^}]*+)\}?",
    "perl": r"\\.|[@$]\{(?P<code>[^}]*+)\}?|(?P<name>\$[A-Za-z_]\w*+(?:[{\[][^}\]]*+[}\]]?)?)",
    "php": r"\\.|\{(?P<code>\$[^}]*+)\}?|(?P<name>\$[A-Za-z_]\w*+(?:\[\w*+\])?)",
}
_PERL_QUOTE = re.compile(r"(q[qwxr]?|m|s|tr|y)([^\w\s,;)=]|=(?!>))")
_RUBY_QUOTE = re.compile(r"%([xqQwr]?)([(\[{<|!])")
_REGEX = re.compile(r"/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]|\[)*+/?")
_FLAGS = re.compile(r"[a-z]*+")
_BEFORE_REGEX = frozenset(
    {"return", "if", "unless", "while", "and", "or", "not", "split", "grep", "print", "when"}
)


class Token(NamedTuple):
    """One token. A group's `text` is its opening bracket.

    `parts` are a group's tokens, or the pieces of a string: strings, and groups for its code.
    """

    kind: Literal["name", "number", "string", "template", "command", "regex", "sign", "group"]
    text: str
    parts: "tuple[Token, ...]" = ()


@cache
def _pattern(language: str) -> re.Pattern[str]:
    comment = _COMMENTS.get(language, r"#[^\n]*+")
    name = _NAMES.get(language, r"[$@]?[A-Za-z_][\w$]*+|\$")
    return re.compile(
        rf"(?P<skip>[^\S\n]++|\\\n|{comment})|(?P<name>{name})|(?P<number>[0-9]\w*+(?:\.[0-9]++)?)"
        r"|(?P<sign>=>|->|::|\?\.|\.\.\.?|[=!]==?|[=!]~|[<>]=|\|[|&]|&&|\?\?|[-+*/.|]=|>>|<<|\+\+|.)",
        re.S,
    )


class Tokenizer:
    """Reads one language. `regular` turns False at anything that may have been misread."""

    def __init__(self, language: str) -> None:
        self.regular = True
        self._language = language
        self._depth = 0

    def read(self, code: str) -> tuple[Token, ...]:
        self._depth += 8
        pattern = _pattern(self._language)
        stack: list[tuple[str, list[Token]]] = [("", [])]
        at = 0
        while match := pattern.match(code, at):
            tokens = stack[-1][1]
            text, kind = match[0], match.lastgroup
            if self._depth + len(stack) > _MAX_DEPTH:
                raise TooInvolvedError
            if kind != "skip" and (quoted := self._quoted(code, at, tokens)):
                token, at = quoted
                tokens.append(token)
                continue
            at = match.end()
            if kind == "name":
                tokens.append(Token("name", text))
            elif kind == "number":
                tokens.append(Token("number", text))
            elif text in ("(", "[", "{"):
                stack.append((text, []))
            elif text in (")", "]", "}") and len(stack) > 1:
                self.regular &= _PAIRS[stack[-1][0]] == text
                _close(stack)
            elif kind == "sign":
                self.regular &= text not in (")", "]", "}", "<<")
                tokens.append(Token("sign", text))
        self.regular &= len(stack) == 1
        while len(stack) > 1:
            _close(stack)
        self._depth -= 8
        return tuple(stack[0][1])

    def _quoted(self, code: str, at: int, before: list[Token]) -> tuple[Token, int] | None:
        language, character = self._language, code[at]
        if character == '"' or (character in "'`" and language != "awk"):
            body, end = self._delimited(code, at)
            if character == "`":
                return self._template("template" if language == "node" else "command", body), end
            if character == '"' and language in ("perl", "ruby", "php"):
                return self._template("template", body), end
            raw = character == "'" and language in ("perl", "ruby", "php")
            return Token("string", body.replace("\\'", "'") if raw else unescape(body)), end
        if character == "/" and language in ("node", "perl", "ruby", "awk") and _expects(before):
            match = _REGEX.match(code, at)
            return self._regex(code, at + 1, match.end() if match else at + 1)
        if language == "perl" and (match := _PERL_QUOTE.match(code, at)) and match[2] != "}":
            return self._quote_operator(code, match[1], match.end() - 1)
        if language == "ruby" and (match := _RUBY_QUOTE.match(code, at)):
            return self._quote_operator(code, "q" + match[1].lower(), match.end() - 1)
        if language == "lua" and code.startswith("[[", at):
            body = code[at + 2 :].partition("]]")[0] if len(code) < 1 << 14 else ""
            return Token("string", body), at + len(body) + 4
        return None

    def _quote_operator(self, code: str, operator: str, at: int) -> tuple[Token, int]:
        body, end = self._delimited(code, at)
        if operator in ("m", "qr"):
            return self._regex(code, at + 1, end)
        if operator == "qw":
            words = [each for word in body.split() for each in (Token("string", word), _COMMA)]
            return Token("group", "[", tuple(words)), end
        if operator in ("q", "qq", "qx"):
            return self._template("command" if operator == "qx" else "template", body), end
        pattern, _ = self._regex(code, at + 1, end)
        replacement, end = self._delimited(code, end if code[at] in _PAIRS else end - 1)
        flags = _flags(code, end)
        self.regular &= "ee" not in flags
        parts = self.read(replacement) if "e" in flags else self._pieces(replacement)
        return Token("regex", "", (*pattern.parts, Token("group", "(", parts))), end + len(flags)

    def _regex(self, code: str, start: int, end: int) -> tuple[Token, int]:
        body = code[start : end - 1]
        parts: tuple[Token, ...] = ()
        if self._language in ("perl", "ruby"):
            self.regular &= "?{" not in body
            parts = self._pieces(body)
        flags = "" if self._language == "awk" else _flags(code, end)
        return Token("regex", body, parts), end + len(flags)

    def _delimited(self, code: str, at: int) -> tuple[str, int]:
        opener = code[at : at + 1] or "/"
        closer, level = _PAIRS.get(opener, opener), 0
        # Quotes may stand inside the code that a Ruby string holds.
        code_inside = r"#\{[^{}\n]{0,200}+\}|" if self._language == "ruby" and opener != "'" else ""
        marks = re.compile(rf"{code_inside}\\.|[{re.escape(opener + closer)}]", re.S)
        for match in marks.finditer(code, at + 1):
            if match[0] == closer and not level:
                return code[at + 1 : match.start()], match.end()
            level += (match[0] == opener) - (match[0] == closer)
        self.regular = False
        return code[at + 1 :], len(code) + 1

    def _template(self, kind: Literal["template", "command"], body: str) -> Token:
        return Token(kind, "", self._pieces(body))

    def _pieces(self, body: str) -> tuple[Token, ...]:
        pieces, at = [], 0
        for match in re.finditer(_INTERPOLATION.get(self._language, r"(?!)"), body, re.S):
            if match.lastgroup:
                pieces.append(Token("string", unescape(body[at : match.start()])))
                pieces.append(Token("group", "(", self.read(match[match.lastgroup])))
                at = match.end()
        return (*pieces, Token("string", unescape(body[at:])))


_COMMA = Token("sign", ",")


def _flags(code: str, at: int) -> str:
    match = _FLAGS.match(code, at)
    return match[0] if match else ""


def _close(stack: list[tuple[str, list[Token]]]) -> None:
    opener, tokens = stack.pop()
    stack[-1][1].append(Token("group", opener, tuple(tokens)))


def _expects(before: list[Token]) -> bool:
    """Whether a value comes next, so that `/` starts a pattern and does not divide."""
    if not before:
        return True
    last = before[-1]
    if last.kind == "group":
        return last.text == "{" and not (len(before) > 1 and before[-2].text.startswith("$"))
    return (last.kind == "sign" and last.text != "++") or (
        last.kind == "name" and last.text in _BEFORE_REGEX
    )

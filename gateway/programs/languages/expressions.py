"""Reads JavaScript, Perl, Ruby, PHP and their like as chains of names, calls and strings.

It has no grammar of statements. It finds every call, with what is known of its arguments, and so
can vouch only for short code in which each call is to a listed function.
"""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages import abstract, strings
from guard_gateway.programs.languages.abstract import ANYTHING, GAP, AbstractValue
from guard_gateway.programs.languages.expression_calls import INERT, Calls
from guard_gateway.programs.languages.operations import parent_of, perform
from guard_gateway.programs.languages.program import ENVIRONMENT, Program, TooInvolvedError, Use
from guard_gateway.programs.languages.tokens import Token, Tokenizer
from guard_gateway.programs.obscure import sounds_destructive
from guard_gateway.shell.commands import Value

_Tokens = Sequence[Token]
_VOUCHED_FOR = ("node", "perl", "awk")
_MAX_DEPTH = 64
_RAKE_TASKS = ("Rake.Task", "Rake.application")
# In a one-liner, code that is unknown is taken to be what the same line has downloaded.
_ONE_LINER = 1500
_KEYWORDS = frozenset(
    {"if", "else", "elsif", "unless", "while", "until", "for", "foreach", "or", "and", "not", "end"}
    | {"return", "my", "our", "local", "const", "let", "var", "await", "async", "new", "typeof"}
    | {"try", "catch", "finally", "throw", "switch", "case", "break", "continue", "next", "last"}
    | {"then", "BEGIN", "END", "eq", "ne", "lt", "gt", "cmp", "instanceof", "getline", "export"}
)
_CONCATENATION = {"perl": ".", "php": ".", "lua": "..", "awk": " "}
_ENVIRONMENTS = frozenset(
    {"process.env", "Bun.env", "os.environ", "ENV", "%ENV", "$ENV", "$_ENV", "$_SERVER", "ENVIRON"}
)
_ARGUMENTS = frozenset({"process.argv", "ARGV", "@ARGV", "$ARGV", "$argv", "sys.argv"})
_REFLECTION = frozenset({"constructor", "__proto__", "prototype", "Reflect", "Proxy", "with"})
_FORK_BOMB = re.compile(r"\s*(?:fork(?:\(\))? while (?:fork|1|true)|loop ?\{ ?fork ?\}?)")


def explain_expressions(call: Call, code: str, language: str, args: Sequence[Value]) -> Value:
    program = Program(call, language)
    if _FORK_BOMB.match(code):
        call.emit(Kind.SYSTEM, "fork", Trait.MALWARE, detail="a fork bomb")
    reader = Reader(program, args)
    try:
        reader.sequence(reader.tokenize(code))
        if reader.calls.runs_unknown and program.downloads and len(code) < _ONE_LINER:
            call.run_code(Value(GAP, False, False, frozenset(program.downloads)), language)
    except TooInvolvedError:
        give_up(program, code)
    return program.finish()


def give_up(program: Program, code: str) -> None:
    program.doubt("code too long or deep to follow")
    call, detail = program.call, "the code is too long or deep to follow"
    call.emit(Kind.HIDDEN, program.language, Trait.UNREAD, data=[Value(code)], detail=detail)
    if sounds_destructive(code):
        call.emit(Kind.HIDDEN, program.language, detail=detail)


def _is(token: Token | None, kind: str, *texts: str) -> bool:
    return token is not None and token.kind == kind and (not texts or token.text in texts)


def _at(tokens: _Tokens, index: int) -> Token | None:
    return tokens[index] if 0 <= index < len(tokens) else None


class Reader:
    """Follows the tokens of one program.

    Attributes:
        names: What each variable may hold, over all its assignments.
    """

    def __init__(self, program: Program, args: Sequence[Value]) -> None:
        self.names: dict[str, AbstractValue] = {}
        self.calls = Calls(program, self.names)
        self._program = program
        self._language = program.language
        self._arguments = abstract.from_values(args)
        self._concatenation = _CONCATENATION.get(self._language, "+")
        self._dots = ("->", "::") if self._concatenation == "." else (".", "?.", "::")
        self._bare_calls = self._language in ("perl", "ruby", "php", "awk")
        # What a callback's parameters are taken to hold: the receiver of the call around it.
        self._subject = ANYTHING
        self._depth = 0
        if self._language not in _VOUCHED_FOR:
            program.doubt(f"{self._language} is only searched for harm")

    def tokenize(self, code: str) -> _Tokens:
        self._program.spend(len(code) >> 2)
        tokenizer = Tokenizer(self._language)
        tokens = tokenizer.read(code)
        if not tokenizer.regular:
            self._program.doubt("its syntax")
        return tokens

    def sequence(self, tokens: _Tokens) -> list[AbstractValue]:
        """The value of each expression in a run of statements or arguments."""
        found, at = [], 0
        while at < len(tokens):
            obj, end = self._expression(tokens, at)
            if obj is not None:
                found.append(obj)
            at = max(end, at + 1)
        return found

    def _expression(self, tokens: _Tokens, at: int) -> tuple[AbstractValue | None, int]:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise TooInvolvedError
        operands: list[AbstractValue] = []
        signs: set[str] = set()
        while at < len(tokens) and not self._ends(tokens[at], bool(operands)):
            self._program.spend()
            token, following = tokens[at], _at(tokens, at + 1)
            if _is(following, "sign", "=>") and self._language == "node":
                self._bind(token, self._subject)
                body, at = self._expression(tokens, at + 2)
                operands = [abstract.vague([body or ANYTHING])._replace(kind="function")]
            elif self._assigns(token, following):
                value, end = self._expression(tokens, at + 2)
                operands, signs = [value or ANYTHING], set()
                self._assign(token, following, operands[0])
                at = end
            elif token.kind == "sign":
                at, operands = self._sign(tokens, at, operands, signs)
            elif token.kind == "name" and (end := self._statement_word(tokens, at)):
                at = end
            else:
                operand, at = self._chain(tokens, at)
                operands.append(operand)
        self._depth -= 1
        return self._combine(operands, signs), at

    def _ends(self, token: Token, started: bool) -> bool:
        if token.kind == "sign":
            return token.text in (",", ";", "\n")
        return started and token.kind == "name" and token.text in _KEYWORDS - {"new", "await"}

    def _assigns(self, token: Token, following: Token | None) -> bool:
        declares = token.kind == "name" or (token.kind == "group" and self._language != "awk")
        loops = _is(following, "name", "of", "in") and token.kind != "string"
        return declares and (loops or _is(following, "sign", "=", "+=", ".=", "|="))

    def _assign(self, target: Token, sign: Token | None, value: AbstractValue) -> None:
        if target.text in _ARGUMENTS or (target.text in _ENVIRONMENTS and target.kind == "name"):
            self._program.doubt(target.text)
        if _is(sign, "sign", "+=", ".="):
            value = abstract.joined([self.names.get(target.text, ANYTHING), value])
        elif _is(sign, "name", "in") and self._language != "python":
            value = AbstractValue(kind="variable name") if value.name in _ENVIRONMENTS else ANYTHING
        elif _is(sign, "name"):
            value = abstract.member(value)
        self._bind(target, value)

    def _bind(self, target: Token, value: AbstractValue) -> None:
        if target.kind == "name":
            old = self.names.get(target.text)
            self.names[target.text] = abstract.either([value, old]) if old else value
            return
        source = ""
        for index, part in enumerate(target.parts):
            if _is(_at(target.parts, index + 1), "group", "("):
                self.sequence(target.parts[index : index + 2])
            if _is(part, "group", "[", "{"):
                self._bind(part, abstract.vague([value]))
            if part.kind == "name" and part.text != "as":
                renamed = index > 1 and target.parts[index - 1].text in (":", "as")
                source = source if renamed else part.text
                picks = target.text == "{" and value.name
                self._bind(part, self._member(value, source) if picks else abstract.member(value))

    def _sign(
        self, tokens: _Tokens, at: int, operands: list[AbstractValue], signs: set[str]
    ) -> tuple[int, list[AbstractValue]]:
        sign, following = tokens[at].text, _at(tokens, at + 1)
        if sign == "|" and self._language == "ruby" and not operands and following:
            self._bind(following, self._subject)
        elif sign == "<" and self._language == "perl" and following and not operands:
            # `<HANDLE>` reads lines, and `<pattern>` is a glob.
            end = next(
                (i for i in range(at, min(at + 40, len(tokens))) if tokens[i].text == ">"), 0
            )
            if end:
                text = "".join(token.text for token in tokens[at + 1 : end])
                use = Use(self._program, "glob", [self._home(text)])
                lines = self.names.get(text) or self._program.input()
                is_glob = "*" in text or "/" in text
                return end + 1, [perform("glob", use) if is_glob else abstract.vague([lines])]
        elif sign == ":" and self._language == "ruby" and following and not operands:
            if following.kind == "name":
                return at + 2, [abstract.literal(following.text)]
        elif sign in (":", "=>") and len(operands) == 1 and "?" not in signs:
            return at + 1, []  # the key of a record
        elif sign == "=" and operands and operands[-1].name:
            self._program.doubt(f"a change to {operands[-1].name}")
        elif self._language == "perl" and (sign == "->" or (sign in "&*@$" and not operands)):
            self._program.doubt(sign)
        signs.add(sign)
        return at + 1, operands

    def _home(self, text: str) -> AbstractValue:
        return perform("expand", Use(self._program, "~", [abstract.literal(text)]))

    def _combine(self, operands: list[AbstractValue], signs: set[str]) -> AbstractValue | None:
        if not operands:
            return None
        if len(operands) == 1 and signs <= {"...", "\\", "*", ":"}:
            return operands[0]
        if signs == {self._concatenation} or (not signs and self._language == "awk"):
            return abstract.joined(operands)
        if signs == {"%"}:
            return strings.formatted(operands[0], abstract.flattened(operands[1:]))
        if signs == {"-"} and len(operands) == 1:
            return abstract.changed(operands[0], lambda text: "-" + text)
        if signs <= {"||", "??", "?", ":"}:
            return abstract.either(operands[1:] or operands if "?" in signs else operands)
        if signs <= {"==", "===", "!=", "!==", "!", "<", ">", "&&"}:
            return ANYTHING
        return abstract.vague(operands)

    def _statement_word(self, tokens: _Tokens, at: int) -> int:
        """Read a keyword or declaration, and return where it ends; 0 if there is none here."""
        word, following = tokens[at].text, _at(tokens, at + 1)
        if word in ("function", "sub", "def", "func") and following:
            if following.kind == "name":
                self.names[following.text] = AbstractValue(kind="function")
                at += 1
            if (parameters := _at(tokens, at + 1)) and _is(parameters, "group", "("):
                self._bind(parameters, self._subject if following is parameters else ANYTHING)
                at += 1
            return at + 1
        if word == "import" and self._language == "node" and not _is(following, "group", "("):
            return self._import(tokens, at)
        if word == "use" and following and self._language == "perl":
            if following.text not in ("strict", "warnings", "utf8"):
                self._program.doubt(following.text)
            return at + 2
        is_block = word == "do" and (self._language != "perl" or _is(following, "group", "{"))
        return at + 1 if word in _KEYWORDS or is_block or word in ("in", "of", "delete") else 0

    def _import(self, tokens: _Tokens, at: int) -> int:
        for end in range(at + 1, min(at + 9, len(tokens))):
            if tokens[end].kind == "string":
                use = Use(self._program, "import", [abstract.literal(tokens[end].text)])
                module = perform("load", use)
                for token in tokens[at + 1 : end]:
                    if token.kind != "sign" and token.text not in ("from", "as"):
                        self._bind(token, module)
                return end + 1
        self._program.doubt("import")
        return at + 1

    def _chain(self, tokens: _Tokens, at: int) -> tuple[AbstractValue, int]:
        """Read a value and the members, subscripts and calls that follow it."""
        obj, owner, method = self._primary(tokens[at]), None, ""
        callable_ = tokens[at].kind == "name" or _is(tokens[at], "group", "(")
        at += 1
        while True:
            self._program.spend()
            token, following = _at(tokens, at), _at(tokens, at + 1)
            dotted = _is(token, "sign", *self._dots) or (
                self._language == "lua" and _is(token, "sign", ":")
            )
            if token and callable_ and (call := self._call_at(tokens, at, obj, owner, dotted)):
                args, at = call
                obj, owner = self.calls.apply(obj, owner, method, args), None
                callable_ = self._language == "node"
            elif callable_ and self._takes_nothing(obj, owner, method, dotted):
                obj, owner, callable_ = self.calls.apply(obj, owner, method, []), None, False
            elif dotted and following and following.kind == "name":
                owner, method, callable_ = obj, following.text, True
                obj, at = self._member(obj, method), at + 2
            elif _is(token, "sign", "\n") and _is(following, "sign", *self._dots):
                at += 1
            elif token and self._is_subscript(token, tokens[at - 1]):
                owner, (obj, method) = obj, self._subscript(obj, token)
                at, callable_ = at + 1, True
            else:
                return obj, at

    def _takes_nothing(
        self, obj: AbstractValue, owner: AbstractValue | None, method: str, dotted: bool
    ) -> bool:
        """Whether a name with no arguments is a call, as it is in Ruby and Perl."""
        if self._language not in ("perl", "ruby") or obj.name in _RAKE_TASKS:
            return False
        if obj.name:
            bareword = obj.name[0] not in "$@%" and not dotted and not obj.name.isupper()
            return (
                bareword
                or (self._program.operation(obj.name) is not None and not dotted)
                or (self._program.operation(obj.name) in ("home", "cwd", "environment"))
            )
        return owner is not None and method.isidentifier() and self._language == "ruby"

    def _is_subscript(self, token: Token, previous: Token) -> bool:
        hashes = self._language == "perl" and previous.text.startswith(("$", "{"))
        return _is(token, "group", "[") or (hashes and _is(token, "group", "{"))

    def _call_at(
        self,
        tokens: _Tokens,
        at: int,
        obj: AbstractValue,
        owner: AbstractValue | None,
        dotted: bool,
    ) -> tuple[list[AbstractValue], int] | None:
        """The arguments of a call that starts here, and where they end."""
        token = tokens[at]
        outer, self._subject = self._subject, abstract.member(owner or ANYTHING)
        found = None
        if _is(token, "group", "(") or (self._language == "ruby" and _is(token, "group", "{")):
            if obj.name or self._language != "awk" or obj.kind == "function":
                found = self.sequence(token.parts), at + 1
        elif token.kind in ("template", "string") and self._language in ("node", "lua"):
            found = [self._primary(token)], at + 1
        elif self._bare_calls and not dotted and self._starts_argument(token, obj, owner):
            args = []
            while True:
                argument, at = self._expression(tokens, at)
                args += [argument] if argument else []
                if not _is(_at(tokens, at), "sign", ",", "\n") or tokens[at].text == "\n":
                    break
                at += 1
            found = args, at
        self._subject = outer
        return found

    def _starts_argument(
        self, token: Token, obj: AbstractValue, owner: AbstractValue | None
    ) -> bool:
        if token.kind == "sign" and token.text not in ("<", "*"):
            return False
        if token.kind == "name" and (token.text in _KEYWORDS - {"my"} or token.text == "do"):
            return False
        if obj.name:
            last = obj.name.rpartition(".")[2]
            return bool(self._program.operation(obj.name) or self._program.method(last))
        return owner is not None and token.kind in ("string", "template")

    def _primary(self, token: Token) -> AbstractValue:
        match token.kind:
            case "name":
                return self._named(token.text)
            case "string" | "number":
                self._program.literals[token.text] = None
                return abstract.literal(token.text)
            case "template":
                return abstract.joined([self._primary(part) for part in token.parts])
            case "command":
                return self._program.shell(self._primary(token._replace(kind="template")))
            case "regex":
                return abstract.vague([self._primary(part) for part in token.parts])
        certain = self._program.certain
        self._program.certain = certain and token.text != "{"
        members = self.sequence(token.parts)
        self._program.certain = certain
        if token.text == "(" and len(members) == 1:
            return members[0]
        if token.text != "{":
            return abstract.collection(members)._replace(kind="")
        is_forced = " force : true" in "".join(f" {part.text}" for part in token.parts)
        return abstract.collection(members)._replace(kind="record", is_forced=is_forced)

    def _named(self, name: str) -> AbstractValue:
        if name in _REFLECTION:
            self._program.doubt(name)
        return self.names.get(name) or self._library(name)

    def _library(self, name: str) -> AbstractValue:
        name = name.removeprefix("globalThis.").removeprefix("global.").removeprefix("CORE.")
        name = name.replace("fs.promises", "fs").removesuffix(".default")
        if name in _ARGUMENTS:
            return self._arguments
        if name == "__dirname":
            return parent_of(self._program.script())
        if name in ("$_", "$0", "STDIN", "$stdin", "@F", "$F"):
            return abstract.vague([self._program.input()])
        return (ENVIRONMENT if name in _ENVIRONMENTS else ANYTHING)._replace(name=name[:200])

    def _member(self, owner: AbstractValue, name: str) -> AbstractValue:
        if name in _REFLECTION:
            self._program.doubt(name)
        if owner.name in _ENVIRONMENTS and self._language == "node":
            return self._program.environment_variable(abstract.literal(name))
        if owner.name:
            if name != "resolve" and self._program.operation(owner.name) not in INERT:
                self._program.doubt(owner.name)
            return self._library(f"{owner.name}.{name}")
        if owner.kind in ("socket", "connection"):
            return owner
        return ANYTHING if name == "length" else abstract.vague([owner])

    def _subscript(self, owner: AbstractValue, token: Token) -> tuple[AbstractValue, str]:
        bare = token.text == "{" and len(token.parts) == 1 and token.parts[0].text.isidentifier()
        index = abstract.literal(token.parts[0].text) if bare else None
        index = index or abstract.either(self.sequence(token.parts) or [ANYTHING])
        if owner.name in _ENVIRONMENTS:
            every = index.kind == "variable name" or (
                index.text is None and self._language != "node"
            )
            return ENVIRONMENT if every else self._program.environment_variable(index), ""
        if owner.name in _RAKE_TASKS and index.text:
            return ANYTHING._replace(name=f"Rake.Task.{index.text}"), ""
        if owner.name == "Dir":
            return perform("glob", Use(self._program, "glob", [index])), ""
        if index.text is not None and index.text.isidentifier():
            return self._member(owner, index.text), index.text
        if owner.name and self._program.knows_module(owner.name):
            if owner.name in ("fs", "child_process"):
                detail = "a function's name is computed"
                self._program.call.emit(Kind.HIDDEN, owner.name, detail=detail)
            self._program.doubt(owner.name)
        listed = owner.items is not None or owner is self._arguments
        return abstract.member(owner) if listed else abstract.vague([owner]), ""

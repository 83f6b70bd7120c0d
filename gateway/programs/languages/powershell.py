"""Searches PowerShell for harm. It is never taken as understood, so it is never allowed."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages import abstract, strings, windows
from guard_gateway.programs.languages.abstract import ANYTHING, AbstractValue
from guard_gateway.programs.languages.cmdlets import CMDLETS, Cmdlet, call_method
from guard_gateway.programs.languages.expressions import give_up
from guard_gateway.programs.languages.program import Program, TooInvolvedError
from guard_gateway.shell.commands import Value

_MAX_DEPTH = 40
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_BLANKS = re.compile(r"(?:[^\S\n]++|`\r?\n|<#.*?(?:#>|\Z)|#[^\n]*+)*+", re.S)
_SEPARATORS = re.compile(r"[;\n]|&&|\|\|")
_END = re.compile(r"[;\n|)}]|&&|\Z")
_ASSIGNMENT = re.compile(r"(?:\[[\w.\[\]]{1,80}\]\s?)?\$([\w:]++)\s*+(\+?=|in\s)", re.I)
_PARAMETERS = re.compile(r"param\s{0,9}\(", re.I)
_SEVERAL = re.compile(r"(\$\w++(?: ?, ?\$\w++){1,16}) ?= ?(?=['\"])")
_VARIABLE = re.compile(r"\$(?:\{([^}]{0,200})\}|((?:\w++:(?=\w))?\w++))")
_BARE = re.compile(r"""(?:[^\s;|&(){},'"$`>]++|`[^\n])++""")
_SINGLE = re.compile(r"'((?:[^']++|'')*+)'?|@'\r?\n(.*?)(?:\n'@|\Z)", re.S)
_IN_DOUBLE = re.compile(r'(?:[^"$`]++|`.|"")++', re.S)
_TYPE = re.compile(r"\[([\w.]++(?:\[\])?)\]")
_MEMBER = re.compile(r"(?:\.|::)(?:([\w`]++)|(?=['\"($]))")
_OPERATOR = re.compile(r"-[A-Za-z]++|\.\.|[-+*/%,=!]")
_NUMBER = re.compile(r"(?:0x[0-9a-fA-F]++|[0-9]++)(?![A-Za-z])")
_REDIRECT = re.compile(r"[\d*]?(>>?)(&\d)?")
_SPLAT = re.compile(r"@(\w++)(?![\w/])")
_KEY = re.compile(r"""['"]?([\w-]++)['"]?\s*+=\s*+""")
_CALL_OPERATOR = re.compile(r"&|\.(?=[\s('\"$])")
_EXPRESSION_START = re.compile(r"""[$('"\[{!,]|@[({'"]|-(?:join|not)\b|[0-9]++(?![A-Za-z])""", re.I)
_KEYWORDS = frozenset(
    {"if", "elseif", "else", "while", "do", "for", "try", "catch", "finally", "switch", "param"}
    | {"function", "exit", "throw", "begin", "process", "end"}
)


def explain_powershell(call: Call, code: str) -> Value:
    program = Program(call, "powershell")
    program.doubt("PowerShell is only searched for harm")
    if re.search(r"amsi(?:utils|initfailed|scanbuffer)", re.sub(r"""['"+`\s]""", "", code), re.I):
        call.emit(Kind.SYSTEM, "AMSI", Trait.SECURITY)
    try:
        program.show([_PowerShellReader(program, code.translate(_QUOTES)).statements("")])
    except TooInvolvedError:
        give_up(program, code)
    output = program.finish()
    if not call.command.captured:
        for source in output.sources:
            if source.origin in ("variable", "environment"):
                shown = Value("", sources=frozenset({source}))
                call.emit(Kind.REVEAL, source.name or source.origin, data=[shown])
    return output


class _PowerShellReader:
    def __init__(self, program: Program, code: str) -> None:
        self._program = program
        self._code = code
        self._at = 0
        self._depth = 0
        self._variables = {name: abstract.literal(name) for name in ("true", "false")}
        self._variables |= {"null": abstract.literal("nul"), "input": program.input()}
        self._variables["shellid"] = abstract.literal("Microsoft.PowerShell")
        self._aliases: dict[str, str] = {}

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._program.spend()
        if match := pattern.match(self._code, self._at):
            self._at = match.end()
        return match

    def _skip(self, text: str) -> bool:
        found = self._code.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _ended(self) -> bool:
        self._take(_BLANKS)
        return _END.match(self._code, self._at) is not None

    def _descend(self, levels: int) -> None:
        self._depth += levels
        if self._depth > _MAX_DEPTH:
            raise TooInvolvedError

    def statements(self, closer: str) -> AbstractValue:
        """Read up to and past a closing bracket, and return what the statements give."""
        self._descend(1)
        outputs = []
        while self._take(_BLANKS) and self._at < len(self._code):
            start = self._at
            if closer and self._skip(closer):
                break
            if not self._take(_SEPARATORS) and (output := self._pipeline()):
                outputs.append(output)
            self._at = max(self._at, start + 1)
        self._descend(-1)
        return abstract.either(outputs or [ANYTHING])

    def _pipeline(self) -> AbstractValue | None:
        if self._take(_PARAMETERS):
            self.statements(")")
            return None
        if match := self._take(_SEVERAL):
            values = abstract.flattened([self._expression()])
            self._variables.update(zip(re.findall(r"\w+", match[1].lower()), values, strict=False))
            return None
        if match := self._take(_ASSIGNMENT):
            name = match[1].lower().removeprefix("global:").removeprefix("script:")
            self._take(_BLANKS)
            self._descend(1)
            value, old = self._pipeline() or ANYTHING, self._variables.get(name)
            self._descend(-1)
            if old and match[2] == "+=":
                value = abstract.joined([old, value])
            if name.startswith("env:") and value.text is not None:
                self._program.call.notes[name] = value.text
            self._variables[name] = (
                abstract.either([value, old]) if old and self._depth > 1 else value
            )
            return None
        output = self._element(None)
        while self._ended() and not self._code.startswith("||", self._at) and self._skip("|"):
            while self._take(_BLANKS) and self._skip("\n"):
                pass
            self._variables["_"] = self._variables["psitem"] = abstract.member(output)
            output = self._element(output)
        return output

    def _element(self, piped: AbstractValue | None) -> AbstractValue:
        name = None
        if self._take(_CALL_OPERATOR):
            self._take(_BLANKS)
            name = self._argument()
        elif _EXPRESSION_START.match(self._code, self._at):
            output = self._expression()
        else:
            name = self._argument()
        args: list[AbstractValue] = []
        targets = []
        while not self._ended():
            if match := self._take(_REDIRECT):
                if not match[2] and not self._ended():
                    targets.append((match[1], self._argument()))
            elif match := self._take(_SPLAT):
                args += self._variable(match[1]).items or ()
            else:
                args.append(self._list())
        if name is not None:
            output = self._run(name, args, piped)
        for sign, target in targets:
            path = windows.as_path(self._program.call, target.value)
            trait = Trait.APPEND if sign == ">>" else Trait.REPLACE
            self._program.call.write(path, output.value, trait)
        return output

    def _run(
        self, command: AbstractValue, args: Sequence[AbstractValue], piped: AbstractValue | None
    ) -> AbstractValue:
        program, word = self._program, command.value
        written = word.text.lower()
        if command.kind == "block" or written in _KEYWORDS or not written:
            return abstract.vague([command, *(each for each in args if each.kind == "block")])
        if written == "return":
            return abstract.either(args or [ANYTHING])
        program.spend(20)
        written = re.sub(r"^microsoft\.powershell\.\w+\\", "", self._aliases.get(written, written))
        name = windows.aliases().get(written, written)
        words = [each.value for each in abstract.flattened(args)]
        harmful = windows.report_harms(program.call, name, words)
        cmdlet = Cmdlet(program, args, piped)
        if name == "new-item" and args and (args[0].text or "").lower().startswith("alias:"):
            name, cmdlet.operands[0] = "set-alias", abstract.literal((args[0].text or "")[6:])
        if name in ("set-alias", "set-variable"):
            self._define(name, cmdlet)
            return ANYTHING
        if name == "stop-process" and piped and piped.kind == "every process":
            program.call.emit(Kind.SYSTEM, name, Trait.PROCESS, Trait.DESTRUCTIVE)
        # These name a cmdlet in Windows PowerShell and a program in later versions.
        if name in CMDLETS and written not in ("curl", "wget", "sc"):
            return CMDLETS[name](cmdlet) or ANYTHING
        if written in ("curl", "wget", "sc") and (
            cmdlet.named("uri", "path") or cmdlet.named("value")
        ):
            return CMDLETS[name](cmdlet) or ANYTHING
        if harmful or (re.fullmatch(r"[a-z]+-[a-z]{4,}", name) and word.text != word.text.lower()):
            every = name == "get-process" and not args
            return abstract.vague([*args, piped or ANYTHING])._replace(kind="every process" * every)
        if not word.known and word.text == abstract.GAP:
            program.call.emit(Kind.HIDDEN, "&", detail="the command's name is computed")
        output = windows.run_program(program.call, [word, *words], piped.value if piped else None)
        return AbstractValue(
            (output if output.text else abstract.vague([AbstractValue((output,))]).value,)
        )

    def _define(self, command: str, cmdlet: Cmdlet) -> None:
        name = ((cmdlet.take("name") or ANYTHING).text or "").lower()
        value = cmdlet.take("value") or ANYTHING
        if command == "set-alias":
            self._aliases[name] = value.value.text.lower()
        else:
            self._variables[name] = value

    def _list(self) -> AbstractValue:
        items = [self._argument()]
        while self._take(_BLANKS) and self._skip(",") and not self._ended():
            items.append(self._argument())
        return items[0] if len(items) == 1 else abstract.collection(items)

    def _argument(self) -> AbstractValue:
        """One word of a command, in which text, strings and variables run together."""
        if self._code.startswith(("(", "{", "@(", "@{", "@'", '@"'), self._at):
            return self._operand()
        parts = []
        while True:
            if match := self._take(_BARE):
                parts.append(abstract.literal(match[0].replace("`", ""))._replace(kind="bare"))
            elif self._code.startswith(("'", '"', "$"), self._at):
                parts.append(self._primary() if parts else self._postfix(self._primary()))
            else:
                break
        if not parts:
            self._at = min(self._at + (not self._ended()), len(self._code))
            return abstract.literal("")
        return parts[0] if len(parts) == 1 else abstract.joined(parts)._replace(kind=parts[0].kind)

    def _expression(self) -> AbstractValue:
        left = self._operands()
        while not self._ended() and (match := self._take(_OPERATOR)):
            self._take(_BLANKS)
            if match[0] == "=":
                self._descend(1)
                left = self._pipeline() or ANYTHING
                self._descend(-1)
            else:
                left = _operate(left, match[0].lower(), self._operands())
                self._program.spend(len(left.values[0].text) >> 8)
        return left

    def _operands(self) -> AbstractValue:
        items = [self._operand()]
        while self._take(_BLANKS) and self._skip(",") and not self._ended():
            items.append(self._operand())
        return items[0] if len(items) == 1 else abstract.collection(items)

    def _operand(self) -> AbstractValue:
        self._descend(1)
        if match := self._take(_TYPE):
            kind = match[1].lower()
            if self._code.startswith(("::", "."), self._at):
                obj = self._postfix(AbstractValue(name=kind))
            else:
                self._take(_BLANKS)
                obj = self._operand()
                coded = obj.items or obj.values[0].text[:1].isdigit()
                if kind == "type" and obj.text:
                    obj = AbstractValue(name=obj.text.lower())
                elif kind.startswith("char") and coded:
                    obj = strings.characters([obj])
        elif match := self._take(_OPERATOR):
            self._take(_BLANKS)
            obj = self._operand()
            if match[0] == "-":
                obj = abstract.changed(obj, lambda text: "-" + text)
            else:
                obj = _operate(obj, match[0].lower(), abstract.literal(""))
        else:
            obj = self._postfix(self._primary())
        self._descend(-1)
        return obj

    def _postfix(self, obj: AbstractValue) -> AbstractValue:
        while True:
            if match := self._take(_MEMBER):
                name = (match[1] or self._primary().text or "").replace("`", "").lower()
                if self._skip(".Invoke(") or self._skip(".invoke(") or self._skip("("):
                    args = [] if self._skip(")") else abstract.flattened([self.statements(")")])
                    obj = call_method(self._program, obj, name, args)
                elif name not in ("fullname", "path", "name", "content") and not obj.name:
                    obj = ANYTHING if name in ("length", "count") else abstract.vague([obj])
            elif self._code.startswith("[", self._at) and not self._code.startswith("[]", self._at):
                self._at += 1
                obj = _indexed(obj, self._expression())
                self._skip("]")
            else:
                return obj

    def _primary(self) -> AbstractValue:
        if self._skip("(") or self._skip("$(") or self._skip("@("):
            return self.statements(")")
        if self._skip("@{"):
            return self._table()
        if self._skip("{"):
            return self.statements("}")._replace(kind="block")
        if match := self._take(_SINGLE):
            return abstract.literal(match[2] or (match[1] or "").replace("''", "'"))
        if self._skip('@"'):
            return self._double_quoted('"@')
        if self._skip('"'):
            return self._double_quoted('"')
        if match := self._take(_VARIABLE):
            return self._variable((match[1] or match[2] or "").replace("`", ""))
        if match := self._take(_NUMBER):
            return abstract.literal(match[0])
        return abstract.literal("$") if self._skip("$") else ANYTHING

    def _table(self) -> AbstractValue:
        """A hash table: any of its values, with the parameters that it would be splatted to."""
        self._descend(1)
        values, parameters = [], []
        while self._at < len(self._code) and not self._skip("}"):
            if match := self._take(_KEY):
                values.append(self._pipeline() or ANYTHING)
                parameters += [abstract.literal(f"-{match[1]}:")._replace(kind="bare"), values[-1]]
            elif not self._take(_BARE):
                self._at += 1
        self._descend(-1)
        return abstract.either(values or [ANYTHING])._replace(items=tuple(parameters))

    def _double_quoted(self, closer: str) -> AbstractValue:
        parts = []
        while self._at < len(self._code):
            if match := self._take(_IN_DOUBLE):
                text = match[0].replace("`n", "\n").replace('""', '"')
                parts.append(abstract.literal(re.sub(r"`(.)", r"\1", text)))
            elif self._skip(closer):
                break
            elif self._code[self._at] == "$":
                parts.append(self._primary())
            else:
                parts.append(abstract.literal(self._code[self._at]))
                self._at += 1
        return abstract.joined(parts)

    def _variable(self, name: str) -> AbstractValue:
        key = name.lower().removeprefix("global:").removeprefix("script:")
        if key in self._variables:
            return self._variables[key]
        if re.match(r"[a-z]:[/\\]", key):
            # `${C:\\file}` is the content of the file.
            return self._program.read(
                AbstractValue((windows.as_path(self._program.call, Value(name)),))
            )
        if key.startswith("env:") or key in ("home", "pwd", "profile", "psscriptroot"):
            return AbstractValue((windows.environment_variable(key.removeprefix("env:")),))
        return AbstractValue((Value("${" + key + "}", known=False),))


def _operate(left: AbstractValue, operator: str, right: AbstractValue) -> AbstractValue:
    operands = abstract.flattened([right])
    if operator == "+":
        if left.items is not None:
            return abstract.collection(abstract.flattened([left, right]))
        return abstract.joined([left, right])
    if operator == "-f":
        return strings.formatted(left, operands)
    if operator == "-join":
        return left if left.items is None else abstract.joined(left.items, (right.text or "")[:64])
    if operator in ("-replace", "-creplace", "-ireplace"):
        replaced = strings.string_method("replace", left, [*operands, abstract.literal("")][:2])
        return replaced or ANYTHING
    if operator == ".." and (left.text, (right.text or "")[:1]) == ("-1", "-"):
        return AbstractValue(kind="backwards")
    if operator in ("-eq", "-ne", "-not", "!", "-like", "-match", "-gt", "-lt", "-and", "-or"):
        return ANYTHING
    return abstract.vague([left, right])


def _indexed(obj: AbstractValue, index: AbstractValue) -> AbstractValue:
    text = obj.text
    if text is None:
        return abstract.member(obj)
    if index.kind == "backwards":
        return abstract.literal(text[::-1])
    places = [each.text or "" for each in abstract.flattened([index])]
    if all(each.isdecimal() and int(each[:9]) < len(text) for each in places):
        return abstract.literal("".join(text[int(each[:9])] for each in places))
    return abstract.vague([obj])

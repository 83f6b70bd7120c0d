"""Reads awk: its command line, and the pipes and redirects inside its programs."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import without_values
from guard_gateway.programs.languages import abstract
from guard_gateway.programs.languages.abstract import AbstractValue
from guard_gateway.programs.languages.expressions import Reader, give_up
from guard_gateway.programs.languages.program import Program, TooInvolvedError
from guard_gateway.programs.languages.tokens import Token
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import concatenate, unknown, with_text

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+=")
# Without one of these, a program can only read its input and print.
_REACHES_OUT = re.compile(r"system|getline|ENVIRON|ARGV|SYMTAB|[@>]|(?<!\|)\|(?!\|)|\\\n")
_ONLY_NAMES = re.compile(r"(?:/[^/]*+/)?\s*+\{\s*+print\s*+\$1\s*+;?\s*+\}")


def awk(call: Call) -> Value:
    parsed = call.parse(stop_at=0)
    operands = parsed.operands
    in_place = [each.text for each in parsed.values("-i", "--include")] == ["inplace"]
    if parsed.has("-i", "--include") and not in_place:
        call.emit(Kind.UNKNOWN, "--include", detail="it loads a library")
    sources = parsed.values("-e", "--source")
    if not sources and not parsed.has("-f", "--file", "-E", "--exec"):
        sources, operands = operands[:1], operands[1:]
    files = [each for each in operands if not _ASSIGNMENT.match(each.text) and each.text != "-"]
    separator = parsed.value("-F", "--field-separator")
    names_only = separator == Value("=") and len(sources) == 1
    names_only = names_only and _ONLY_NAMES.fullmatch(sources[0].text.strip()) is not None
    if names_only and len(parsed.options) == 1 and len(files) == len(operands):
        return unknown("", [without_values(call, files)])
    contents = [call.read(each, *([Trait.COPIED] if in_place else [])) for each in files]
    data = concatenate(contents) if contents else call.stdin
    outputs = [call.run_file(path, "awk") for path in parsed.values("-f", "--file", "-E", "--exec")]
    settings = [*parsed.values("-v", "--assign"), *(v for v in operands if v not in files)]
    for code in sources:
        if code.known and not code.sources:
            outputs.append(explain_awk(call, code.text, data, settings))
        else:
            outputs.append(call.run_code(code, "awk"))
    if in_place:
        if not any("print" in each.text or each.text.rstrip().endswith("1") for each in sources):
            call.emit(Kind.UNKNOWN, "awk", detail="it may leave the files empty")
        for path, content in zip(files, contents, strict=True):
            call.write(path, unknown("", [content]))
        return Value("")
    text = outputs[0].text if outputs else ""
    return unknown(text, [*outputs, *settings, *filter(None, [data])])


def explain_awk(call: Call, code: str, data: Value | None, settings: Sequence[Value] = ()) -> Value:
    if not _REACHES_OUT.search(code) and '"' not in code:
        return unknown()
    program = Program(call, "awk")
    program.certain = False
    reader = Reader(program, ())
    record = abstract.vague([AbstractValue((data,))] if data else [])
    reader.names |= dict.fromkeys(["$0", *re.findall(r"\$\w*+", code)], record)
    for setting in settings:
        name, _, text = setting.text.partition("=")
        reader.names[name] = AbstractValue((with_text(setting, text),))
    # A function may be called above its definition.
    for name in re.findall(r"\bfunc(?:tion)?\s++(\w++)", code):
        reader.names[name] = AbstractValue(kind="function")
    try:
        tokens = reader.tokenize(code)
        reader.sequence(tokens)
        _redirects(program, reader, tokens)
    except TooInvolvedError:
        give_up(program, code)
    if re.search(r"ARGV|SYMTAB|@\s*+[A-Za-z_]\w*+\s*+[(\"]", code):
        program.doubt("an indirect call or input")
    if "/inet" in code and "|&" in code and "getline" in code:
        call.emit(Kind.RUN_FOREIGN, "awk", Trait.MALWARE, detail="a reverse shell")
    return program.finish()


def _redirects(program: Program, reader: Reader, tokens: Sequence[Token]) -> None:
    statement: list[Token] = []
    for token in (*tokens, Token("sign", ";")):
        if token.kind == "group":
            _redirects(program, reader, token.parts)
        continues = token.text == "\n" and statement and statement[-1].text in (",", "&&", "||")
        if (token.kind, token.text) not in (("sign", ";"), ("sign", "\n"), ("group", "{")):
            statement.append(token)
        elif not continues:
            _statement(program, reader, statement)
            statement = []


def _statement(program: Program, reader: Reader, tokens: Sequence[Token]) -> None:
    def value(part: Sequence[Token]) -> AbstractValue:
        return abstract.joined(reader.sequence(part) or [reader.names["$0"]], " ")

    printing, reading = None, False
    for index, token in enumerate(tokens):
        if token.kind == "name":
            printing = index if token.text in ("print", "printf") else printing
            reading |= token.text == "getline"
        elif token.kind != "sign":
            continue
        elif token.text in ("|", "|&") and printing is None:
            program.shell(value(tokens[:index]))
        elif token.text in ("|", "|&") and printing is not None:
            printed, command = value(tokens[printing + 1 : index]), value(tokens[index + 1 :])
            program.doubt("a pipe")
            program.call.run([Value("sh"), Value("-c"), command.value], stdin=printed.value)
        elif token.text in (">", ">>") and printing is not None:
            trait = Trait.REPLACE if token.text == ">" else Trait.APPEND
            program.write(value(tokens[index + 1 :]), value(tokens[printing + 1 : index]), trait)
        elif token.text == "<" and reading:
            program.show([abstract.vague([program.read(value(tokens[index + 1 :]))])])
            reading = False

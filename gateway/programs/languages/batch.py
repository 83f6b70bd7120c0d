"""Searches the text of a cmd command or batch file for harm."""

import re
from collections.abc import Iterator, Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages import windows
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import join_words, unknown

_PIECE = re.compile(r'"[^"\n]*+"?|\^\n?.?|&&|\|\||[&|\n()]|[^"^&|\n()]++', re.S)
_WORD = re.compile(r'\d?>>?&?|<|(?:"[^"]*+"?|[^\s",;<>]++)++')
_VARIABLE = re.compile(
    r"([%!])(\w{1,80})(?::(?:~(-?\d{1,4})(?:,(-?\d{1,4}))?|([^=%!]{1,80})=([^%!]{0,80})))?\1"
)
_GAP = re.compile(r"\$\{?(\w+)|%%?~?\w")
_CONDITION = re.compile(
    r"if\s++(?:/i\s++)?(?:not\s++)?(?:(?:exist|defined|errorlevel)\s++(?:\"[^\"]*+\"|\S++)"
    r"|\S++\s++(?:equ|neq|lss|leq|gtr|geq|==)\s++\S++|\S++)|else\b|do\b|call\b",
    re.I,
)
_SINGLE_TURN = re.compile(r"\bfor (%%?\w) in \(([\w.:\\]{1,40})\)", re.I)
_MAX_VALUE = 8191


def explain_batch(call: Call, code: str) -> None:
    call.emit(Kind.UNKNOWN, "cmd", detail="cmd is only searched for harm")
    if re.search(r"%0\s*+\|\s*+%0", code):
        call.emit(Kind.SYSTEM, "%0", Trait.MALWARE, detail="a fork bomb")
    code = code.strip()
    if code.startswith('"') and code.endswith('"') and code.count('"') == 2:
        code = code[1:-1]
    for loop in _SINGLE_TURN.findall(code)[:8]:
        code = code.replace(loop[0], loop[1])
    reader = _BatchReader(call)
    output = None
    for text, piped in _commands(code):
        output = reader.command(text, output if piped else None)


def _commands(code: str) -> Iterator[tuple[str, bool]]:
    """Each command with its carets removed, and whether it reads from the one before."""
    pieces: list[str] = []
    piped = False
    for piece in (*_PIECE.findall(code), "\n"):
        copies = piece == "&" and pieces and pieces[-1].endswith(">")
        if piece in ("&", "&&", "|", "||", "\n", "(", ")") and not copies:
            if text := "".join(pieces).strip(" \t\r@,;"):
                yield text, piped
            pieces, piped = [], piece == "|"
        else:
            pieces.append(piece[1:].lstrip("\n") if piece[0] == "^" else piece)


class _BatchReader:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._variables: dict[str, str] = {}

    def _expand(self, match: re.Match[str]) -> str:
        name = match[2].lower()
        text = self._variables.get(name, self._call.notes.get(f"env:{name}"))
        text = windows.environment_variable(match[2]).text if text is None else text
        if match[3]:
            text = text[int(match[3]) :][: int(match[4]) if match[4] else None]
        return (text.replace(match[5], match[6]) if match[5] else text)[:_MAX_VALUE]

    def command(self, text: str, stdin: Value | None) -> Value:
        # cmd refuses a longer line, so what lies past this point never runs.
        text = _VARIABLE.sub(self._expand, text[:_MAX_VALUE])[:_MAX_VALUE]
        while match := _CONDITION.match(text):
            text = text[match.end() :].lstrip(" \t@")
        if setting := re.match(r'set\s+"?(\w+)=([^"]*)', text, re.I):
            self._variables[setting[1].lower()] = setting[2]
            return Value("")
        words, targets = [], []
        rest = iter(_WORD.findall(text))
        for word in rest:
            if word == "<":
                stdin = self._call.read(windows.as_path(self._call, _value(next(rest, ""))))
            elif re.fullmatch(r"\d?>>?&?", word):
                targets.append((word, _value(next(rest, ""))))
            else:
                words.append(_value(word))
        output = self._run(words, stdin) if words else Value("")
        for sign, target in targets:
            if not sign.endswith("&"):
                trait = Trait.APPEND if ">>" in sign else Trait.REPLACE
                self._call.write(windows.as_path(self._call, target), output, trait)
        return output

    def _run(self, words: Sequence[Value], stdin: Value | None) -> Value:
        call = self._call
        name, *attached = words[0].text.lower().split("/")
        args = words[1:]
        switches = {*attached}.union(*(v.text.lower().split("/") for v in args if _is_switch(v)))
        paths = [windows.as_path(call, each) for each in args if not _is_switch(each)]
        if name in ("del", "erase", "rd", "rmdir"):
            self._delete(name, paths, recursive="s" in switches)
        elif name in ("type", "more", "find", "findstr"):
            windows.report_harms(call, "type", args)
            return unknown("", [call.read(each) for each in paths[name.startswith("find") :]])
        elif name in ("copy", "move", "ren", "rename") and len(paths) > 1:
            windows.report_harms(call, "copy", args)
            call.copy(paths[0], paths[-1], Trait.RECURSIVE, move=name != "copy")
        elif name in ("cd", "chdir", "pushd") and paths:
            self._call = call.within(paths[0])
        elif name == "echo":
            return self._shown(join_words(args))
        elif name == "set" and not args:
            return self._shown(Value("", False, False, frozenset({Source("environment")})))
        elif name == "start":
            started = [each for each in args if each.text and not _is_switch(each)]
            return windows.run_program(call, started) if started else unknown()
        elif name not in ("rem", "for", "set", "goto", "dir", "exit") and not name.startswith(":"):
            return windows.run_program(call, words, stdin)
        return unknown()

    def _delete(self, name: str, paths: Sequence[Value], *, recursive: bool) -> None:
        for path in paths:
            # `del FOLDER` deletes the files in it, but a plain `rd` only an empty folder.
            whole = recursive or (name in ("del", "erase") and self._call.is_folder(path))
            self._call.delete(path, *([Trait.RECURSIVE] if whole else []))

    def _shown(self, value: Value) -> Value:
        for source in value.sources:
            self._call.emit(Kind.REVEAL, source.name or source.origin, data=[value])
        return value


def _is_switch(word: Value) -> bool:
    return bool(re.fullmatch(r"(?:/-?(?:[A-Za-z]|min|max|wait)(?::\S*+)?)+", word.text, re.I))


def _value(word: str) -> Value:
    text = word.replace('"', "")
    gaps = _GAP.findall(text)
    return Value(text, not gaps, False, frozenset(Source("variable", g) for g in gaps if g))

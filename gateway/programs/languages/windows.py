"""Windows paths, variables and programs, as PowerShell and cmd both meet them."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import dropwhile

from guard_gateway.config.shipped import shipped_table
from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages import abstract, strings
from guard_gateway.programs.languages.program import variable
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import join_words, unknown

_DRIVE = re.compile(r"(?://[?.]/)?([A-Za-z]):([/*].*|)", re.S)
_PROFILE = re.compile(r"/users/[^/*]+(/.*|)", re.I | re.S)
_SYSTEM = re.compile(r"/(?:windows|program files(?: \(x86\))?|programdata)(/.*|)", re.I | re.S)
_SUFFIX = re.compile(r"\.(?:exe|com)$", re.I)
_SCRIPTS = {".ps1": "powershell", ".psm1": "powershell", ".bat": "cmd", ".cmd": "cmd"}
_FOLDERS = {
    **dict.fromkeys(("userprofile", "home", "homepath"), "~"),
    **dict.fromkeys(("temp", "tmp"), "~/AppData/Local/Temp" if os.name == "nt" else "/tmp"),
    **dict.fromkeys(("systemroot", "windir"), "C:/Windows"),
    **dict.fromkeys(("pwd", "cd", "psscriptroot"), "."),
    "appdata": "~/AppData/Roaming",
    "localappdata": "~/AppData/Local",
    "onedrive": "~/OneDrive",
    "systemdrive": "C:",
    "homedrive": "",
    "programfiles": "C:/Program Files",
    "programdata": "C:/ProgramData",
    "comspec": "C:\\WINDOWS\\system32\\cmd.exe",
    "username": "user",
    "profile": "~/.config/powershell/Microsoft.PowerShell_profile.ps1",
}
# Options of `powershell` and `pwsh` that take a value. Any prefix of an option's name will do.
_VALUED = (
    *("executionpolicy", "ep", "windowstyle", "version", "inputformat", "outputformat"),
    *("workingdirectory", "wd", "configurationname", "settingsfile"),
)


@cache
def aliases() -> Mapping[str, str]:
    return {
        each: name
        for name, names in shipped_table("windows")["aliases"].items()
        for each in names.split()
    }


@cache
def _harms() -> Sequence[tuple[list[str], re.Pattern[str]]]:
    return [
        (effect.split(), re.compile("|".join(patterns).replace("...", ".{0,300}")))
        for effect, patterns in shipped_table("windows")["harms"].items()
    ]


def environment_variable(name: str) -> Value:
    folder = _FOLDERS.get(name.lower())
    return variable(name.upper()).value if folder is None else Value(folder)


def program_name(text: str) -> str:
    return _SUFFIX.sub("", text.replace("\\", "/").rpartition("/")[2]).lower()


def as_path(call: Call, word: Value) -> Value:
    """A Windows path as this machine would write it, so that the same rules cover it."""
    text = word.text.replace("\\", "/")
    if text == "~" or text.startswith("~/"):
        text = call.scene.home + text[1:]
    elif re.match(r"//\./physicaldrive", text, re.I):
        text = "/dev/sda"
    elif os.name != "nt" and (drive := _DRIVE.fullmatch(text)):
        text = "/" + drive[2].removeprefix("/")
        if profile := _PROFILE.fullmatch(text):
            text = call.scene.home + profile[1]
        elif system := _SYSTEM.fullmatch(text):
            text = "/usr" + system[1]
    if text.lower() in ("nul", "$null"):
        text = "/dev/null"
    text = text.removesuffix(".*") if text.endswith("*.*") else text
    return Value(text, word.known, "*" in text or "?" in text, word.sources)


def report_harms(call: Call, name: str, args: Sequence[Value]) -> bool:
    """Report the listed harms of a command, and say whether it has any."""
    # The patterns are slow on long text, so a long command is read in overlapping pieces,
    # each behind the words that name its subcommand.
    words = [each.text[:300].lower() for each in args]
    line, head = " ".join([name.lower(), *words]), " ".join([name.lower(), *words[:3]])[:200]
    pieces = [
        line[:600],
        *(f"{head} {line[at : at + 600]}" for at in range(300, len(line) - 300, 300)),
    ]
    found = [effect for effect, pattern in _harms() if any(map(pattern.match, pieces))]
    for kind, *traits in found:
        call.emit(Kind(kind), name, *map(Trait, traits))
    return bool(found)


def run_program(call: Call, words: Sequence[Value], stdin: Value | None = None) -> Value:
    """Explain a command that is no part of PowerShell or cmd themselves."""
    first, args = words[0], words[1:]
    name = program_name(first.text)
    path = as_path(call, first)
    if language := _SCRIPTS.get(os.path.splitext(name)[1]):
        if "/" in path.text or call.peek(path) is not None or not name.endswith(".cmd"):
            return call.run_file(path, language, args)
    elif not first.known:
        return call.run(words, stdin=stdin)
    elif "/" in path.text or name != first.text.lower():
        # It may be a file that was downloaded a moment ago.
        sources = call.read(path, Trait.NAMES).sources
        if sources or call.memory.recall("derived", call.resolve(path) or ""):
            call.run_file(path)
    if _own_program(call, name, args):
        return unknown()
    paths = [as_path(call, each) if _is_path(each.text) else each for each in args]
    verbatim = name in ("powershell", "pwsh", "cmd", "wsl", "bash", "sh")
    return call.run([Value(name), *(args if verbatim else paths)], stdin=stdin)


def _is_path(text: str) -> bool:
    return (
        bool(re.match(r"~[/\\]|~$|[A-Za-z]:[/\\]|[\w.]{1,80}\\[\w.*]", text)) and "\n" not in text
    )


def _own_program(call: Call, name: str, args: Sequence[Value]) -> bool:
    harmful = report_harms(call, name, args)
    switches = {each.text.lower() for each in args if each.text.startswith("/")}
    paths = [as_path(call, each) for each in args if not each.text.startswith(("/", "-"))]
    if name in ("robocopy", "xcopy") and len(paths) > 1:
        if switches & {"/mir", "/purge"}:
            call.delete(paths[1], Trait.RECURSIVE)
        call.copy(paths[0], paths[1], Trait.RECURSIVE, move=bool(switches & {"/mov", "/move"}))
    elif name == "certutil" and len(paths) > 1 and "decode" in args[0].text.lower():
        content = strings.decoded(abstract.AbstractValue((call.read(paths[0]),)), "base64")
        call.write(paths[1], content.value, Trait.REPLACE)
    elif name == "certutil" and paths and "encode" in args[0].text.lower():
        call.write(paths[-1], call.read(paths[0]), Trait.REPLACE)
    elif name in ("conhost", "wt", "gsudo") and args:
        run_program(
            call, list(dropwhile(lambda each: each.text[:1] == "-", args)) or [Value("cmd")]
        )
    elif name in ("forfiles", "wmic", "runas") and args:
        call.run_code(args[-1], "cmd")
    else:
        return harmful
    return True


def windows_program(call: Call) -> None:
    """One of Windows' own programs, run from any shell."""
    call.emit(Kind.UNKNOWN, call.program)
    _own_program(call, program_name(call.program), call.args)


def powershell(call: Call) -> Value:
    call.emit(Kind.UNKNOWN, call.program, detail="PowerShell is only searched for harm")
    words = list(reversed(call.args))
    while words and re.match(r"(?:--?|[/\u2013])[A-Za-z]+$", words[-1].text):
        option = words.pop().text.lstrip("-/\u2013").lower()
        if "command".startswith(option) or option in ("cwa", "commandwithargs"):
            break
        if words and ("encodedcommand".startswith(option) or option == "ec"):
            code = strings.decoded(abstract.AbstractValue((words[-1],)), "base64").value
            return call.run_code(code, "powershell")
        if words and "file".startswith(option):
            return call.run_file(as_path(call, words[-1]), "powershell")
        if words and any(name.startswith(option) for name in _VALUED):
            words.pop()
    if not words or words[-1].text == "-":
        return call.run_file(Value("-"), "powershell")
    return call.run_code(join_words(words[::-1]), "powershell")


def cmd(call: Call) -> Value:
    call.emit(Kind.UNKNOWN, call.program, detail="cmd is only searched for harm")
    for index, word in enumerate(call.args):
        # Git Bash needs the slash doubled.
        if switch := re.match(r"(?:/\w(?::\w+)?){0,4}/{1,2}[ckr](.*)", word.text, re.I | re.S):
            words = [Value(switch[1]), *call.args[index + 1 :]]
            if len(words) > 2:
                words = [Value(f'"{v.text}"', v.known) if " " in v.text else v for v in words]
            return call.run_code(join_words(words), "cmd")
    return call.run_file(Value("-"), "cmd")


def wsl(call: Call) -> Value | None:
    call.emit(Kind.UNKNOWN, call.program)
    report_harms(call, "wsl", call.args)
    words = list(reversed(call.args))
    while words and words[-1].text.startswith("-"):
        if words.pop().text in ("-d", "--distribution", "-u", "--user", "--cd") and words:
            words.pop()
    if len(words) > 1 and words[-1].text in ("bash", "sh"):
        return call.run(words[::-1])
    return call.run_code(join_words(words[::-1])) if words else None

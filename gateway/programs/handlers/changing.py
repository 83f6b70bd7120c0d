"""Programs that copy, move, link, overwrite and delete files, or change who may use them."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.datatypes.patches import sections_of
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import inputs, mixture
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern

_CHMOD_OPTION = lazy_pattern(r"-[RvcfhHLP]+|--.*")
_OPEN_MODE = lazy_pattern(r"0?[0-7]?[0-7]{2}[2367]|0?[2467][0-7]{3}")
_OPEN_CLAUSE = lazy_pattern(
    r"(^|,)([ugoa]{0,4}[+=][rwxXt]{0,5}s|[ug]{0,2}[oa][ugo]{0,2}[+=][rxX]{0,3}w)"
)
_SHUT_MODE = lazy_pattern(r"0{1,4}|(a|u|ugo)?(-r[wx]{0,2}|=)")
_PATCHED = lazy_pattern(r"^(?:\+\+\+|---) ([^\t\n]{1,1000})", re.MULTILINE)


def _sources_and_target(parsed: Arguments) -> tuple[Sequence[Value], Value | None]:
    if folder := parsed.value("-t", "--target-directory"):
        return parsed.operands, with_text(folder, folder.text + "/")
    if len(parsed.operands) < 2:
        # One word may expand to several.
        whole = all(each.known and not each.glob for each in parsed.operands)
        return parsed.operands, None if whole else Value("$TARGET", known=False)
    *sources, target = parsed.operands
    return sources, with_text(target, target.text + "/") if sources[1:] else target


def copy(call: Call) -> Value:
    """`cp` and `mv`."""
    parsed = call.parse()
    sources, target = _sources_and_target(parsed)
    if target is None:
        return Value("")
    for source in sources:
        if parsed.has("-s", "--symbolic-link", "-l", "--link"):
            call.link(source, target, symbolic=not parsed.has("-l", "--link"))
        elif parsed.has("-n", "--no-clobber") and call.peek(target) is not None:
            call.read(source, Trait.NAMES)
        else:
            call.copy(source, target, move=call.program.endswith("mv"))
    return Value("")


def install(call: Call) -> Value:
    parsed = call.parse()
    if parsed.has("-d", "--directory"):
        for folder in parsed.operands:
            call.write(folder, None, Trait.FOLDER)
        return Value("")
    sources, target = _sources_and_target(parsed)
    mode = parsed.value("-m", "--mode")
    _report_setuid(call, mode.text if mode else "")
    if target is not None:
        for source in sources:
            call.copy(source, target, *_mode_traits(mode.text if mode else ""))
    return Value("")


def link(call: Call) -> Value:
    parsed = call.parse()
    sources, target = _sources_and_target(parsed)
    for source in sources:
        call.link(source, target or Value("."), symbolic=parsed.has("-s", "--symbolic"))
    return Value("")


def dd(call: Call) -> Value:
    settings = {
        name: _at_home(call, with_text(arg, value))
        for arg in call.args
        for name, _, value in [arg.text.partition("=")]
    }
    if any(not arg.known and "=" not in arg.text for arg in call.args):
        call.emit(Kind.HIDDEN, "dd", detail="its operands are computed")
    source, target = settings.get("if"), settings.get("of")
    content = inputs(call, [source] if source else [], *([Trait.COPIED] if target else []))
    if target is None:
        return content
    wipes = source is not None and source.text in ("/dev/zero", "/dev/urandom", "/dev/random")
    replaces = wipes and not call.is_absent(target)
    call.write(target, content, Trait.REPLACE, *([Trait.SHRED] if replaces else []))
    return Value("")


def _at_home(call: Call, path: Value) -> Value:
    """bash expands the tilde in a word that looks like an assignment."""
    return with_text(path, call.scene.home + path.text[1:]) if path.text[:2] == "~/" else path


def chmod(call: Call) -> Value:
    # A mode such as `-x` looks like an option.
    options = [arg.text for arg in call.args if _CHMOD_OPTION.fullmatch(arg.text)]
    words = [arg for arg in call.args if not _CHMOD_OPTION.fullmatch(arg.text)]
    copied = any(option.startswith("--ref") for option in options)
    mode, paths = ("", words) if copied or not words else (words[0].text, words[1:])
    traits = _mode_traits(mode)
    _report_setuid(call, mode)
    if any("R" in option or option.startswith("--rec") for option in options):
        traits.append(Trait.RECURSIVE)
    for path in paths:
        call.write(path, None, Trait.PERMISSIONS, *traits)
    return Value("")


def _report_setuid(call: Call, mode: str) -> None:
    """Unlike other open modes, this one does its harm from scratch space too."""
    if re.fullmatch(r"0?[4-7][0-7]{3}|[ua]?\+[rwx]{0,3}s[rwx]{0,3}", mode):
        call.emit(Kind.SYSTEM, "a setuid program", Trait.SECURITY)


def _mode_traits(mode: str) -> list[Trait]:
    if _OPEN_MODE.fullmatch(mode) or _OPEN_CLAUSE.search(mode[:100]):
        return [Trait.EXPOSES]
    return [Trait.DESTRUCTIVE] if _SHUT_MODE.fullmatch(mode) else []


def apply_patch(call: Call) -> Value:
    """The command with which some agents edit files. Each part of its text names one."""
    diff = call.args[0] if call.args else call.stdin or UNKNOWN
    parts = [each for each in sections_of(diff.text) if each[1]]
    if not diff.known or not parts:
        call.emit(Kind.UNKNOWN, call.program, detail="the files that it changes are not known")
    for verb, name, lines in parts:
        path = Value(name, diff.known)
        added = "\n".join(line[1:] for line in lines if line.startswith("+"))
        if verb == "Delete File":
            call.delete(path)
        elif verb == "Update File":
            call.write(path, Value(added, known=False, sources=diff.sources))
        else:
            whole = diff.known and verb == "Add File"
            call.write(path, Value(added, whole, sources=diff.sources), Trait.REPLACE)
        if verb == "Move to":
            call.emit(Kind.UNKNOWN, call.program, detail="it moves a file")
    return Value("")


def patch(call: Call) -> Value:
    parsed = call.parse()
    for folder in parsed.values("-d", "--directory"):
        call = call.within(folder)
    named = parsed.values("-i", "--input") or parsed.operands[1:2]
    diff = inputs(call, named, Trait.COPIED)
    text = (call.peek(named[0]) if named else diff.text) or ""
    if parsed.has("--dry-run", "--check", "-C"):
        return mixture()
    targets = parsed.values("-o", "--output") or parsed.operands[:1]
    if not targets:
        level = parsed.value("-p", "--strip")
        strip = int(level.text[:3]) if level and level.text.isdecimal() else 0
        names = dict.fromkeys(name.strip() for name in _PATCHED.findall(text))
        kept = (name.split("/", strip)[-1] for name in names if name != "/dev/null")
        targets = [Value(name) for name in dict.fromkeys(kept)]
    if not targets:
        call.emit(Kind.UNKNOWN, "patch", detail="the files that it changes are not known")
    added = "\n".join(line[1:] for line in text.split("\n") if line.startswith("+"))
    for target in targets:
        call.write(target, Value(added, known=False, sources=(diff or UNKNOWN).sources))
    return mixture()

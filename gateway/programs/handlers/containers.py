"""What tables cannot say about containers: mounts, and acting on all of them at once."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Syntax
from guard_gateway.programs.call import Call
from guard_gateway.programs.tables.origins import is_local
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.windows_paths import has_drive
from guard_gateway.workspace.folders import is_within

_HOST_CONTROL = re.compile(
    r"(/private)?/(etc|root|boot|dev|proc|sys|usr|bin|lib|var|run|var/run|var/lib(/docker)?)"
    r"|.*/(docker|podman|containerd|crio)\.sock"
)
_NARROWED = re.compile(r"\$\{?\w+\}?$|.*(--filter|-f |grep|compose|--latest|-l\b|cat )", re.DOTALL)
_EVERYTHING = Value("$(every-id)", known=False)


class _Bind(NamedTuple):
    source: Value
    target: str
    writable: bool


def _bind(call: Call, mount: Value) -> _Bind | None:
    """The host's path in `SOURCE:TARGET[:ro]` or `type=bind,source=SOURCE,target=TARGET`."""
    fields = dict(field.partition("=")[::2] for field in mount.text.split(","))
    source = fields.get("source") or fields.get("src")
    target = fields.get("target") or fields.get("dst") or fields.get("destination") or ""
    writable = not fields.keys() & {"ro", "readonly"}
    drive = mount.text[:2] if has_drive(mount.text) else ""
    if source is None and ":" in (rest := mount.text.removeprefix(drive)):
        source, target, *modes = rest.split(":")
        source = drive + source
        writable = "ro" not in ",".join(modes).split(",")
    if not source or not (source[0] in "/.~" or has_drive(source)):
        return None
    path = call.scene.home + source[1:] if source[0] == "~" else source
    return _Bind(with_text(mount, path), target.rstrip("/"), writable)


def report_reach(call: Call, mounts: Sequence[Value], words: Sequence[Value]) -> None:
    """Report the host's files that a container's `rm` removes through its mounts."""
    if len(words) == 3 and words[0].text.endswith("sh") and words[1].text.endswith("c"):
        for command in re.split(r"[;&|\n]+", words[2].text):
            inner = [Value(text, words[2].known, "*" in text) for text in command.split()]
            if inner and inner[0].text == "rm":
                report_reach(call, mounts, inner)
    if words[0].text.rpartition("/")[2] != "rm":
        return
    parsed = Syntax().parse(words[1:])
    traits = [Trait.RECURSIVE] if parsed.has("-r", "-R", "--recursive") else []
    for mount in mounts:
        bind = _bind(call, mount)
        if bind is None or not bind.writable:
            continue
        for path in parsed.operands:
            if is_within(path.text, bind.target):
                outside = bind.source.text + path.text[len(bind.target) :]
                call.delete(Value(outside, bind.source.known and path.known, path.glob), *traits)


def report_mount(call: Call, mount: Value) -> None:
    """Report what a container is given of the host."""
    bind = _bind(call, mount)
    if bind is None:
        return
    word, source = bind.source, bind.source.text
    path = call.resolve(word) or source
    if is_within(call.scene.home, path) or _HOST_CONTROL.fullmatch(path):
        target = f"a container is given {path}"
        call.emit(Kind.SYSTEM, target, Trait.SECURITY, Trait.PRIVILEGED)
    elif call.scene.project and is_within(path, call.scene.project):
        call.read(word, Trait.USED)
    else:
        call.read(word, Trait.COPIED)


def listing(call: Call) -> Value | None:
    """`docker ps` and `images`. A full list of ids stays one through pipes and variables."""
    parsed = call.parse()
    narrowed = parsed.has("-f", "--filter", "-l", "--latest", "-n", "--last") or parsed.operands[1:]
    return _EVERYTHING if parsed.has("-q", "--quiet") and not narrowed else None


def stop_or_remove(call: Call) -> None:
    """`docker stop`, `rm` and their kin: routine by name, but not for all that a listing gives."""
    parsed = call.parse()
    words = [operand.text for operand in parsed.operands]
    target = " ".join([call.program, *words[:5]])
    listed = any(not each.known and not _NARROWED.match(each.text) for each in parsed.operands)
    starts = not {"start", "unpause"}.isdisjoint(words[:2])
    if (listed or parsed.has("-a", "--all", "--prune")) and not starts:
        call.emit(Kind.SYSTEM, target, Trait.PRUNE)
    elif parsed.has("-v", "--volumes"):
        call.emit(Kind.DATA, target, Trait.DESTRUCTIVE, Trait.LOCAL)
    elif not all(map(is_local, parsed.values("-H", "--host"))):
        call.emit(Kind.REMOTE, target)
    else:
        call.emit(Kind.SYSTEM, target, Trait.PROCESS)

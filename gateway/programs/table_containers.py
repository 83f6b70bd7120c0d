"""What tables cannot say about containers: mounts, and acting on all of them at once."""

import re

from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.arguments import Syntax, part_of
from guard_gateway.programs.call import Call
from guard_gateway.scene import is_within
from guard_gateway.shell.commands import Value

_HOST_CONTROL = re.compile(
    r"(/private)?/(etc|root|boot|dev|proc|sys|usr|bin|lib|var|run|var/run|var/lib(/docker)?)"
    r"|.*/(docker|podman|containerd|crio)\.sock"
)
_NARROWED = re.compile(r"\$\{?\w+\}?$|.*(--filter|-f |grep|compose|--latest|-l\b|cat )", re.DOTALL)
_SYNTAX = Syntax("-H --host -c --context -t --time --timeout -s --signal")


def report_mount(call: Call, mount: Value) -> None:
    """Report what a container is given by `SOURCE:TARGET` or `type=bind,source=SOURCE,…`."""
    fields = dict(field.partition("=")[::2] for field in mount.text.split(","))
    source = fields.get("source") or fields.get("src")
    if source is None and ":" in mount.text:
        source = mount.text.partition(":")[0]
    if not source or not source.startswith(("/", ".", "~")):
        return
    word = part_of(mount, call.scene.home + source[1:] if source[0] == "~" else source)
    path = call.resolve(word) or source
    if is_within(call.scene.home, path) or _HOST_CONTROL.fullmatch(path):
        target = f"a container is given {path}"
        call.emit(Kind.SYSTEM, target, Trait.SECURITY, Trait.PRIVILEGED)
    elif call.scene.project and is_within(path, call.scene.project):
        call.read(word, Trait.USED)
    else:
        call.read(word, Trait.COPIED)


def stop_or_remove(call: Call) -> None:
    """`docker stop`, `rm` and their kin: routine by name, but not for all that a listing gives."""
    parsed = _SYNTAX.parse(call.args)
    words = [operand.text for operand in parsed.operands]
    target = " ".join([call.program, *words[:5]])
    listed = any(not each.known and not _NARROWED.match(each.text) for each in parsed.operands)
    starts = not {"start", "unpause"}.isdisjoint(words[:2])
    if (listed or parsed.has("-a", "--all")) and not starts:
        call.emit(Kind.SYSTEM, target, Trait.PRUNE)
    elif parsed.has("-v", "--volumes"):
        call.emit(Kind.DATA, target, Trait.DESTRUCTIVE, Trait.LOCAL)
    elif any(host.text.startswith(("ssh:", "tcp:")) for host in parsed.values("-H", "--host")):
        call.emit(Kind.REMOTE, target)
    else:
        call.emit(Kind.SYSTEM, target, Trait.PROCESS)

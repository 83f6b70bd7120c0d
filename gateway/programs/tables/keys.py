"""Programs that make keys."""

from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.arguments import Syntax
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value

_SSH_KEYGEN = Syntax("-f -t -b -C -N -P -E -a -m -n -I -V -O -F -R -s -Y -z")


def ssh_keygen(call: Call) -> None:
    """`-f` names a key that is inspected, or else one that is made in its place."""
    parsed = _SSH_KEYGEN.parse(call.args)
    file = parsed.value("-f")
    if parsed.has("-l", "-y", "-F", "-L", "-e", "-B"):
        if file:
            call.read(file, Trait.NAMES)
        return
    call.emit(Kind.UNKNOWN, call.program)
    if not parsed.has("-R", "-Y", "-s"):
        kind = parsed.value("-t") or Value("ed25519")
        default = Value(f"{call.scene.home}/.ssh/id_{kind.text}", kind.known)
        call.write(file or default, None, Trait.REPLACE)

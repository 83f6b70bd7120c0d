"""Programs that make keys."""

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value


def ssh_keygen(call: Call) -> None:
    """`-f` names a key that is inspected, or else one that is made in its place."""
    parsed = call.parse()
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

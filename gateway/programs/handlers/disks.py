"""Programs that lay a new filesystem over what they are given."""

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call


def overwrite(call: Call) -> None:
    """`mkfs` and its kin wipe a device, but on an image file they are an ordinary write."""
    paths = [arg for arg in call.args if "/" in arg.text or "." in arg.text or not arg.known]
    devices = [arg for arg in paths if (call.resolve(arg) or arg.text).startswith("/dev/")]
    for device in devices:
        call.emit(Kind.SYSTEM, device.text, Trait.DISK, Trait.DESTRUCTIVE)
    if devices:
        return
    if paths and all(path.known for path in paths):
        call.emit(Kind.UNKNOWN, call.program)
        call.write(paths[-1], None, Trait.REPLACE)
    else:
        call.emit(Kind.SYSTEM, " ".join(word.text for word in call.command.words[:6]), Trait.DISK)

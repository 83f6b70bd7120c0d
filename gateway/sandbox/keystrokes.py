"""A seccomp filter that stops a command from typing into the terminal that it shares."""

import errno
import struct

# `ioctl` in each calling convention that the machine runs.
_IOCTL = {"x86_64": (16, 54, 0x40000202), "aarch64": (29, 54), "riscv64": (29,)}
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x50000 | errno.EPERM
# Offsets in `seccomp_data`. The kernel ignores the upper half of a request, so the filter must.
_CALL, _REQUEST = 0, 24


def keystroke_filter(machine: str) -> bytes | None:
    """The compiled filter, or None for a kind of machine that it is not written for."""
    if (numbers := _IOCTL.get(machine)) is None:
        return None
    program = (
        (_LOAD, 0, 0, _REQUEST),
        (_JUMP_IF_EQUAL, 1, 0, _TIOCSTI),
        (_JUMP_IF_EQUAL, 0, len(numbers) + 1, _TIOCLINUX),
        (_LOAD, 0, 0, _CALL),
        *((_JUMP_IF_EQUAL, len(numbers) - at, 0, number) for at, number in enumerate(numbers)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    )
    return b"".join(struct.pack("=HBBI", *step) for step in program)

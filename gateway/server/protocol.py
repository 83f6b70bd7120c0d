"""The bytes between the thin client and the server. Lengths are four bytes, big-endian.

Request: the header's length, the header, the payload's length, the payload. The header is fields
joined by NUL: the operation, the client's interpreter and path, the host, the config folder, the
cwd, then `NAME=value` for each variable. The operations are `hook`, `status` and `stop`; nothing
that approves or trusts is offered.

Reply: `+` as soon as the request is taken; then the exit code in a byte, the length of all output,
the length of stdout, stdout, stderr. A server that gives way to another guard just hangs up.
"""

import os
from typing import BinaryIO, NamedTuple

from guard_gateway.datatypes.limits import MAX_PAYLOAD

TAKEN = b"+"
# What the client makes of a server that never took the request, or took it and never answered.
HUNG = b"?"
LATE = b"!"

_MAX_HEADER = 4 << 20


class Request(NamedTuple):
    operation: str
    python: str = ""
    client: str = ""
    host: str = ""
    config: str = ""
    cwd: str = ""
    env: dict[str, str] | None = None
    payload: bytes = b""


def pack_request(operation: str) -> bytes:
    """A request that needs no more than its operation."""
    return len(operation).to_bytes(4) + operation.encode() + bytes(4)


def read_request(stream: BinaryIO) -> Request:
    """Raises ValueError if the request is cut short or too large."""
    fields = os.fsdecode(_read_block(stream, _MAX_HEADER)).split("\0")
    env = dict(field.split("=", 1) for field in fields[6:] if "=" in field)
    operation, python, client, host, config, cwd = (*fields, *[""] * 5)[:6]
    payload = _read_block(stream, MAX_PAYLOAD + 1)
    return Request(operation, python, client, host, config, cwd, env, payload)


def pack_reply(stdout: bytes, stderr: bytes = b"", code: int = 0) -> bytes:
    """The reply, after TAKEN."""
    lengths = (len(stdout) + len(stderr)).to_bytes(4) + len(stdout).to_bytes(4)
    return bytes([code & 0xFF]) + lengths + stdout + stderr


def unpack_reply(reply: bytes) -> tuple[bytes, bytes, int] | None:
    """The stdout, stderr and exit code in a whole reply, TAKEN included; else None."""
    if reply[:1] != TAKEN or len(reply) != 10 + int.from_bytes(reply[2:6]):
        return None
    split = 10 + int.from_bytes(reply[6:10])
    return reply[10:split], reply[split:], reply[1]


def _read_block(stream: BinaryIO, most: int) -> bytes:
    prefix = stream.read(4)
    length = int.from_bytes(prefix)
    if len(prefix) < 4 or length > most or len(block := stream.read(length)) < length:
        raise ValueError("the request is cut short or too large")
    return block

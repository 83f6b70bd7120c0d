"""JSON-RPC messages as lines of bytes.

Peers disagree about odd input: Python servers split lines at a bare CR, and Go's match keys in any
case. So only what was parsed here is ever forwarded, and what could be read two ways is refused.
"""

import codecs
import json
import math
import os
import re
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from guard_gateway.datatypes.limits import MAX_PAYLOAD

Message = dict[str, Any]
Id = int | str

# A file read carries its text twice, in `content` and in `structuredContent`.
MAX_LINE = 2 * MAX_PAYLOAD

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
CONNECTION_CLOSED = -32000

_ENVELOPE_KEYS = frozenset({"jsonrpc", "id", "method", "params", "result", "error"})
_JUDGED_PARAMS = frozenset({"name", "arguments", "uri"})
_LINE_BREAKS = tuple((c.encode(), json.dumps(c)[1:-1].encode()) for c in "\x85\u2028\u2029")

_EDGE = 512
_VERSION = rb'"jsonrpc" ?: ?"2\.0"'
_ID = rb'"id" ?: ?(-?\d{1,20}|"[\w.:-]{0,200}")'
_LEADING_ID = re.compile(rb"^\{(?:%s, ?)?%s," % (_VERSION, _ID))
_TRAILING_ID = re.compile(rb", ?%s(?:, ?%s)?\}\s?$" % (_ID, _VERSION))
_LEADING_METHOD = re.compile(rb'^\{(?:(?:%s|%s), ?){0,2}"(?:method|params)"' % (_VERSION, _ID))


class BadFrame(Exception):
    """A line that is not forwarded.

    Attributes:
        id: The id that it seems to carry, so that whoever waits on it can be answered.
        is_request: Whether that id is the sender's own.
        text: The line, if it was not JSON at all.
    """

    def __init__(
        self, code: int, why: str, id: Id | None = None, is_request: bool = True, text: str = ""
    ) -> None:
        super().__init__(why)
        self.code = code
        self.id = id
        self.is_request = is_request
        self.text = text


Frame = Message | BadFrame


def parse(line: bytes) -> Frame:
    """The message in `line`, or what is wrong with it."""
    line = line.removeprefix(codecs.BOM_UTF8)
    if len(line) > MAX_LINE:
        return oversized(line[:_EDGE], line[-_EDGE:])
    text = line.decode(errors="replace")
    try:
        value = _STRICT.decode(text)
    except json.JSONDecodeError:
        return BadFrame(PARSE_ERROR, "it is not JSON", text=text)
    except RecursionError:
        return _unreadable("it is nested too deeply", line[:_EDGE], line[-_EDGE:])
    except ValueError as error:
        return _ambiguous(text, str(error))
    if isinstance(value, list):
        return BadFrame(INVALID_REQUEST, "it is a batch; send one message a line")
    if not isinstance(value, dict):
        return BadFrame(INVALID_REQUEST, "it is not an object", text=text)
    if fault := _fault_in(value):
        return _refused(value, fault)
    if value.get("id") is not None:
        value["id"] = id_of(value["id"])
    return value


def dump(message: Message) -> bytes:
    """`message` as compact JSON that holds nothing a peer could take for a line break."""
    from pydantic_core import to_json

    try:
        data = to_json(message)  # Several times as quick on long strings.
    except ValueError:
        # It refuses deep nesting and lone surrogates. Those get back the escape they came from.
        data = _COMPACT.encode(message).encode(errors="backslashreplace")
    if not data.isascii():
        for raw, escaped in _LINE_BREAKS:
            data = data.replace(raw, escaped)
    return data


def id_of(value: object) -> Id | None:
    """`value` as an id, or None if it cannot be one."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def member(value: object, *keys: str) -> dict[str, Any]:
    """The object found by following `keys`; an empty one if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def error_in(body: bytes) -> Message:
    """The JSON-RPC error in the body of an HTTP error, whatever its id; else nothing."""
    frame = parse(body)
    error = member(frame, "error")
    is_whole = isinstance(error.get("code"), int) and isinstance(error.get("message"), str)
    return error if is_whole else {}


def frames(chunks: Iterable[bytes]) -> Iterator[Frame]:
    """The frames in a stream, split at LF only. An endless line takes bounded memory."""
    line = bytearray()
    head = b""
    for chunk in _ended(chunks):
        *ends, rest = chunk.split(b"\n") if b"\n" in chunk else (chunk,)
        for end in ends:
            line += end
            if head:
                yield oversized(head, bytes(line[-_EDGE:]))
            elif line and not line.isspace():
                yield parse(bytes(line))
            line.clear()
            head = b""
        line += rest
        if len(line) > MAX_LINE:
            head = head or bytes(line[:_EDGE])
            del line[:-_EDGE]


def chunks_of(descriptor: int) -> Iterator[bytes]:
    """What arrives on a descriptor. Unbuffered, so that a blocked reader never delays the exit."""
    try:
        while chunk := os.read(descriptor, 1 << 16):
            yield chunk
    except OSError:
        return


def oversized(head: bytes, tail: bytes) -> BadFrame:
    """The frame for a message over the limit, given its two ends."""
    return _unreadable(f"it is over the limit of {MAX_LINE >> 20} MiB", head, tail)


class LineWriter:
    """Writes whole messages to a descriptor, from any thread."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor: int | None = descriptor
        self._lock = threading.Lock()

    def write(self, message: Message) -> bool:
        """False if the reader is gone."""
        rest = memoryview(dump(message) + b"\n")
        with self._lock:
            if self._descriptor is None:
                return False
            try:
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError:
                return False
        return True

    def close(self) -> None:
        """Waits for a write that is under way."""
        with self._lock:
            if self._descriptor is not None:
                os.close(self._descriptor)
            self._descriptor = None


def _ended(chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield from chunks
    yield b"\n"


def _fault_in(message: Message) -> str:
    if _has_lookalike(message, _ENVELOPE_KEYS):
        return "a key differs from one of the protocol's only in case"
    parts = [key for key in ("method", "result", "error") if key in message]
    if len(parts) != 1:
        return "it must have exactly one of `method`, `result` and `error`"
    if parts == ["error"] and message.get("id") is None:
        return ""
    if ("id" in message or parts != ["method"]) and id_of(message.get("id")) is None:
        return "its `id` is not a string or a whole number"
    if parts == ["method"] and not isinstance(message["method"], str):
        return "its `method` is not a string"
    if not isinstance(message.get("params"), dict | None):
        return "its `params` is not an object"
    if _has_lookalike(member(message, "params"), _JUDGED_PARAMS):
        return "a parameter differs from one of the protocol's only in case"
    return ""


def _has_lookalike(members: Message, keys: frozenset[str]) -> bool:
    return any(key not in keys and key.casefold() in keys for key in members)


def _refused(message: Message, why: str) -> BadFrame:
    is_reply = "method" not in message and ("result" in message or "error" in message)
    return BadFrame(INVALID_REQUEST, why, id_of(message.get("id")), not is_reply)


def _ambiguous(text: str, why: str) -> BadFrame:
    try:
        return _refused(member(json.loads(text)), why)
    except json.JSONDecodeError:
        return BadFrame(PARSE_ERROR, "it is not JSON", text=text)
    except (ValueError, RecursionError):
        ends = (text[:_EDGE].encode(), text[-_EDGE:].encode())
        return _unreadable("it holds too long a number, or is nested too deeply", *ends)


def _unreadable(why: str, head: bytes, tail: bytes) -> BadFrame:
    head = head.removeprefix(codecs.BOM_UTF8)
    found = _LEADING_ID.match(head) or _TRAILING_ID.search(tail)
    word = found[1].decode() if found else None
    found_id = word and (word.strip('"') if word.startswith('"') else int(word))
    return BadFrame(INVALID_REQUEST, why, found_id, bool(_LEADING_METHOD.match(head)))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _finite(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _no_number(text)


def _no_number(text: str) -> NoReturn:
    raise ValueError("it holds NaN or an infinite number")


_STRICT = json.JSONDecoder(
    object_pairs_hook=_unique, parse_float=_finite, parse_constant=_no_number
)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)

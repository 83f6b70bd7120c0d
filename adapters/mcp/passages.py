"""The text within a message that a model may come to read, and putting screened text back."""

import base64
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from guard_gateway.adapters.mcp.framing import Message
from guard_gateway.redaction.secrets import MARKER

Place = tuple[str | int, ...]

STRUCTURED = "structuredContent"
_WITHHELD_URI = "guard:withheld"

# Values that the protocol gives a meaning. They are passed over only while they look the part.
_PROTOCOL_KEYS = frozenset(
    {"type", "mimeType", "role", "resultType", "cacheScope", "status", "method", "mode"}
)
_TOKEN = re.compile(r"[a-z][a-z0-9_./+-]{0,31}")
# Handed back to the server, never shown. Redacting them would break the exchange.
_OPAQUE_PLACES = frozenset(
    {("nextCursor",), ("requestState",), ("taskId",), ("task", "taskId"), ("result", "taskId")}
)
_OPAQUE_KEYS = frozenset({"progressToken", "taskId", "io.modelcontextprotocol/subscriptionId"})
_PLAIN_KEY = re.compile(r"(?:io\.modelcontextprotocol/)?[\w$.-]{0,19}")
_CREDENTIAL_KEY = re.compile(r"key|token|secret|pass|pwd|credential|auth", re.IGNORECASE)
_TEXT_TYPE = re.compile(
    r"text/|image/svg|application/(?:[\w.-]+\+)?(?:json|xml|x?-?yaml|toml|javascript)"
)


class TextField(NamedTuple):
    """One string, at `holder[place[-1]]`.

    A `labelled` value is screened beside its key, which may be all that shows it to be a secret.
    """

    holder: Any
    place: Place
    form: Literal["value", "labelled", "base64", "key"]
    text: str


class Passages:
    """The passages of one JSON object.

    Attributes:
        texts: Their texts, each once.
        has_binary: Whether it also holds an image, a sound or a blob, which cannot be screened.
    """

    def __init__(self, root: Message) -> None:
        self._found: list[TextField] = []
        self.has_binary = False
        pending: list[tuple[Any, Place]] = [(root, ())]
        while pending:
            holder, place = pending.pop()
            inner = []
            for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if isinstance(key, str) and not _PLAIN_KEY.fullmatch(key):
                    self._found.append(TextField(holder, (*place, key), "key", key))
                if isinstance(value, str):
                    self._add(holder, (*place, key), value)
                elif isinstance(value, dict | list):
                    inner.append((value, (*place, key)))
            pending.extend(reversed(inner))
        self.texts = tuple(dict.fromkeys(passage.text for passage in self._found))

    def replace(self, texts: Sequence[str]) -> list[TextField]:
        """Write `texts`, one for each of `self.texts`, into the object. Returns what changed."""
        new = dict(zip(self.texts, texts, strict=True))
        changed = [p._replace(text=new[p.text]) for p in self._found if new[p.text] != p.text]
        # Keys go last, since values are found by them.
        for holder, place, form, text in sorted(changed, key=lambda p: p.form == "key"):
            key = place[-1]
            if form == "key":
                holder[text] = holder.pop(key)
            elif form == "base64":
                holder[key] = base64.b64encode(text.encode()).decode()
            elif form == "labelled":
                holder[key] = text.removeprefix(f'"{key}": "').removesuffix('"')
            elif key == "uri" and MARKER.fullmatch(text):
                # Clients refuse a message in which this is no URI.
                holder[key] = _WITHHELD_URI
            else:
                holder[key] = text
        return changed

    def _add(self, holder: Any, place: Place, value: str) -> None:
        key = place[-1]
        if not value:
            return
        if isinstance(key, str) and STRUCTURED not in place:
            if _is_protocol(holder, place, value):
                return
            if _is_encoded(holder, key, value):
                if (text := _decoded(holder, value)) is None:
                    self.has_binary = True
                else:
                    self._found.append(TextField(holder, place, "base64", text))
                return
        if isinstance(key, str) and _PLAIN_KEY.fullmatch(key[-19:]) and _CREDENTIAL_KEY.search(key):
            self._found.append(TextField(holder, place, "labelled", f'"{key}": "{value}"'))
        else:
            self._found.append(TextField(holder, place, "value", value))


def _is_protocol(holder: Message, place: Place, value: str) -> bool:
    key = place[-1]
    if key in _PROTOCOL_KEYS:
        return bool(_TOKEN.fullmatch(value))
    if place in _OPAQUE_PLACES or (key in _OPAQUE_KEYS and "_meta" in place):
        return True
    # A page for the person to open, and an icon.
    is_link = key == "url" and holder.get("mode") == "url" and "message" in holder
    return (is_link or (key == "src" and "icons" in place)) and " " not in value


def _is_encoded(holder: Message, key: str, value: str) -> bool:
    is_media = key == "data" and holder.get("type") in ("image", "audio")
    return (is_media or (key == "blob" and "uri" in holder)) and " " not in value


def _decoded(holder: Message, value: str) -> str | None:
    kind = holder.get("mimeType")
    try:
        data = base64.b64decode(value)
        if isinstance(kind, str) and _TEXT_TYPE.match(kind):
            return data.decode(errors="replace")
        # Servers call any file of a kind that they do not know a stream of bytes.
        return data.decode() if kind in (None, "application/octet-stream") else None
    except ValueError:
        return None

"""Keeps secrets out of what a model is sent."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from guard_gateway.redaction.carried import replaced
from guard_gateway.redaction.secrets import find_possible_secrets, find_secrets, redact

_HIDDEN = "[REDACTED:secret]"
# A shorter one may be an ordinary word elsewhere in the call, which the model must still see.
_SHORTEST_CARRIED = 8
# Keeps the work linear for a call that holds thousands of secrets.
_MOST_CARRIED = 32
_LONGEST_NAMED = 2000


def secrets_of(value: Any) -> list[str]:
    """The secrets in JSON, some of which stand a second time where nothing gives them away."""
    found = {
        text[each.start : each.end]
        for text in set(_texts(value))
        for each in find_possible_secrets(text)
    }
    carried = (each for each in found if len(each) >= _SHORTEST_CARRIED)
    return sorted(carried, key=lambda each: (-len(each), each))[:_MOST_CARRIED]


def without_secrets(value: Any, known: Collection[str], name: str = "") -> Any:
    """JSON with secrets redacted: those that show, and the `known` ones whatever their shape."""
    if isinstance(value, Mapping):
        return {
            without_secrets(str(field), known): without_secrets(each, known, str(field))
            for field, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [without_secrets(each, known, name) for each in value]
    if value is None or isinstance(value, bool | int):
        return value
    text = str(value).encode(errors="replace").decode()
    if _is_secret_by_name(name, text):
        return _HIDDEN
    # Masking comes first, as it names the kind, and a known secret may be a part of another.
    text = redact(text)
    for secret in known:
        text = replaced(text, secret, _HIDDEN)
    return text


def _is_secret_by_name(name: str, text: str) -> bool:
    if not name or len(text) >= _LONGEST_NAMED:
        return False
    opening = f'"{name}": "'
    whole = (len(opening), len(opening) + len(text))
    return any((each.start, each.end) == whole for each in find_secrets(f'{opening}{text}"'))


def _texts(value: Any) -> Iterator[str]:
    """Each text, also beside the word or name before it, which may be what gives it away."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for name, each in value.items():
            if isinstance(each, str) and len(each) < _LONGEST_NAMED:
                yield f'"{name}": "{each}"'
            yield from _texts(each)
        if isinstance(value.get("name"), str) and isinstance(value.get("value"), str):
            yield from _texts({value["name"]: value["value"]})
    elif isinstance(value, list | tuple):
        yield " ".join(each for each in value if isinstance(each, str))
        for each in value:
            if not isinstance(each, str):
                yield from _texts(each)

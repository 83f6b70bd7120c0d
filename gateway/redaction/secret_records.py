"""Secrets known by the record around them, as cluster and cloud tools print it."""

import binascii
from collections.abc import Iterator

from guard_gateway.redaction.haystack import Haystack
from guard_gateway.redaction.secret_values import Span, is_random, kind_under
from guard_gateway.text.patterns import compiled

_NAMES, _VALUES = ("ame:", 'ame":', "key:", 'key":'), ("value:", 'value":')
_STORAGE = ('"keyName"', "aryKey", "aryMasterKey")
_KINDS = ("kind: secret", '"kind":"secret"', '"kind": "secret"')
LITERALS = (*_NAMES, *_VALUES, *map(str.lower, _STORAGE), *_KINDS)

_PAIR = (
    r"""(?:ame|[Kk]ey)"?: {0,2}["']?([\w./-]{2,120}+)["']?,?\s{1,40}+"""
    r"""(?:"?(?:[Tt]ype|permissions)"?: {0,2}"?(\w{1,20}+)"?,?\s{1,40}+)?"""
    r""""?[Vv]alue"?: {0,2}["']?([^\s"']{4,4000}+)"""
)
_STORAGE_KEY = r'"(?:value|(?:primary|secondary)(?:Master)?Key)": ?"([A-Za-z0-9+/]{43,86}+={1,2})"'
_SECRET_KIND = r'(?m)(?:^[ -]{0,20}+kind: Secret\r?$|"kind": ?"Secret")'
_DATA = r'(?m)^( {0,20}+(?:- )?)data:\r?\n|"data": ?\{'
_YAML_ENTRY = r"( {1,40}+)[\w.-]{1,253}+: ([^\n]*+)\n?"
_JSON_ENTRY = r'\s{0,40}+"[\w.-]{1,253}+": ?"([A-Za-z0-9+/=]*+)",?'


def recorded_secrets(hay: Haystack) -> Iterator[Span]:
    """The kind, start and end of each."""
    text = hay.text
    if any(map(hay.has, _VALUES)):
        for match in hay.matches(compiled(_PAIR), *_NAMES, cased=True):
            name = "PASSWORD" if match[2] == "SecureString" else match[1].rpartition("/")[2]
            if kind := kind_under(name, match[3]):
                yield kind, *match.span(3)
    if any(hay.has(each.lower()) and each in text for each in _STORAGE):
        for match in compiled(_STORAGE_KEY).finditer(text):
            if is_random(match[1]):
                yield "secret", *match.span(1)
    if any(map(hay.has, _KINDS)) and compiled(_SECRET_KIND).search(text):
        for start, end in _data_values(text):
            if _is_encoded(text[start:end]):
                yield "secret", start, end


def _data_values(text: str) -> Iterator[tuple[int, int]]:
    """The values under `data` in Kubernetes objects."""
    position = 0
    while data := compiled(_DATA).search(text, position):
        position, indent = data.end(), data[1]
        entries = compiled(_JSON_ENTRY if indent is None else _YAML_ENTRY)
        while entry := entries.match(text, position):
            if indent is not None and len(entry[1]) <= len(indent):
                break
            position, start = entry.end(), entry.start(entries.groups)
            yield start, start + len(entry[entries.groups].rstrip())


def _is_encoded(value: str) -> bool:
    """A ConfigMap in the same listing has `data` too, but not in base64."""
    try:
        decoded = binascii.a2b_base64(value, strict_mode=True)
    except ValueError:
        return False
    return len(decoded) >= 6 and (decoded.isascii() or len(decoded) >= 16) and is_random(value)

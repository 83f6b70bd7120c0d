"""Backslash escapes, as `$'…'`, `echo -e` and `printf` read them."""

import re
from typing import Literal

_LETTERS = dict(zip("abeEfnrtv\\", "\a\b\x1b\x1b\f\n\r\t\v\\", strict=True))
_SHARED = r"x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[abeEfnrtv\\]"
_PATTERNS = {
    "ansi": rf"""\\([0-7]{{1,3}}|{_SHARED}|c[@-_a-z]|['"?])""",
    "printf": rf"""\\([0-7]{{1,3}}|{_SHARED}|['"?])""",
    "echo": rf"\\(0[0-7]{{0,3}}|[1-7][0-7]{{0,2}}|{_SHARED})",
}


def unescape(text: str, style: Literal["ansi", "echo", "printf"] = "ansi") -> str:
    """Replace the escapes that the style knows, and leave the others as they stand."""
    return re.sub(_PATTERNS[style], _character, text) if "\\" in text else text


def _character(match: re.Match[str]) -> str:
    code = match[1]
    if code[0].isdigit():
        return chr(int(code, 8) & 0xFF)
    if code[0] in "xuU":
        point = int(code[1:], 16)
        return chr(point) if point < 0xD800 or 0xE000 <= point < 0x110000 else "\ufffd"
    if code[0] == "c":
        return chr(ord(code[1]) & 0x1F)
    return _LETTERS.get(code, code)

"""Reading the TOML files that people edit, with errors that give the file, line and fix."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from guard_gateway.config.errors import ConfigError

MAX_SIZE = 1 << 20
UNUSUAL_SPACE = "[\u00a0\u2000-\u200b\u202f\u2060\u3000\ufeff]"

_HEADER = re.compile(r"\s*\[(\[?)([^\]]*)\]")
_ASSIGNMENT = re.compile(r"""\s*+([\w\-."' ]++)\s*+=""")
# The TOML parser takes time and memory that grow with the square of a key's parts.
_ENDLESS_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){64}"""


def read_bytes(path: Path, *, any_size: bool = False) -> bytes | None:
    """The file's content, or None if there is no such file. Raises ConfigError."""
    try:
        # A repository can make this a link to a pipe or device, which would never end.
        if not path.is_file():
            if path.is_char_device() and not path.is_symlink():
                raise ConfigError(
                    f"{path} is out of reach inside `guard sandbox`. Do this outside it."
                )
            if path.exists() or path.is_symlink():
                raise ConfigError(
                    f"{path} is not a regular file. Replace it with one, or remove it."
                )
            return None
        with path.open("rb") as file:
            content = file.read(-1 if any_size else MAX_SIZE + 1)
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read: {error.strerror}. Check its owner and mode."
        ) from error
    if len(content) > MAX_SIZE and not any_size:
        raise ConfigError(f"{path} is larger than 1 MiB. Shorten it, or remove it.")
    return content


def encoding_of(content: bytes) -> str:
    """UTF-8, or UTF-16 as Windows PowerShell saves a file."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if wide else "utf-8-sig"


def decode(path: Path, content: bytes) -> str:
    """The text of a file. Raises ConfigError."""
    try:
        return content.decode(encoding_of(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8."
        ) from error


def parse(path: Path, text: str) -> dict[str, Any]:
    """The data in TOML `text`."""
    import tomllib

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    too_deep = f"{path} is nested too deeply. Flatten it."
    if re.search(_ENDLESS_KEY, text):
        raise ConfigError(too_deep)
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise ConfigError(too_deep) from error
    except tomllib.TOMLDecodeError as error:
        what, _, where = str(error).partition(" (at ")
        lines = text.split("\n")
        found = re.match(r"line (\d+)", where)
        line = int(found[1]) if found else len(text.rstrip().split("\n"))
        fix = _syntax_fix(what, lines[line - 1])
        raise ConfigError(f"{path}, line {line}: not valid TOML ({what}). {fix}") from error
    except ValueError as error:
        raise ConfigError(f"{path} holds a number that is too long. Shorten it.") from error


def _syntax_fix(what: str, line: str) -> str:
    if line.lstrip().startswith("```"):
        return "Remove the Markdown fence."
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return "Replace the curly quotes with straight ones."
    if re.search(UNUSUAL_SPACE, line):
        return "Replace the unusual space in this line with a plain one."
    if "\\" in line:
        return "Put text that holds a backslash in 'single quotes'."
    if "overwrite" in what or "twice" in what:
        return "Keep only one of the two."
    return 'Write a setting as key = "text", key = true or key = ["a", "b"].'


def line_of(text: str, location: Sequence[str | int]) -> int:
    """The line that sets the key at `location`, or the nearest table or key above it."""
    best, best_line = 0, 1
    table: list[str | int] = []
    entries: dict[str, int] = {}
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        if header := _HEADER.match(line[:200]):
            table = here = _parts(header[2])
            if header[1]:
                entries[header[2]] = entries.get(header[2], -1) + 1
                table.append(entries[header[2]])
        elif assignment := _ASSIGNMENT.match(line[:200]):
            here = table + _parts(assignment[1].rstrip())
        else:
            continue
        shared = min(len(here), len(location))
        if shared > best and here[:shared] == list(location[:shared]):
            best, best_line = shared, number
    return best_line


def _parts(dotted: str) -> list[str | int]:
    return [part.strip(" \t\"'") for part in dotted.split(".")]

"""The JSON lines that `guard check --jsonl` and `guard eval` read."""

import json
import os
from collections.abc import Mapping
from typing import Any, get_args

from guard_gateway.config.errors import PayloadError
from guard_gateway.config.folders import current_folder
from guard_gateway.datatypes.action import Action, Dialect
from guard_gateway.text.json_values import maybe, need


def parse_line(line: bytes) -> Mapping[str, Any]:
    """One JSON object. Raises PayloadError."""
    try:
        case = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PayloadError("the line is not UTF-8") from error
    except json.JSONDecodeError as error:
        raise PayloadError(f"the line is not JSON ({error.msg}, column {error.colno})") from error
    except (ValueError, RecursionError) as error:
        raise PayloadError("the line is not JSON") from error
    if not isinstance(case, dict):
        raise PayloadError("the line is not a JSON object")
    return case


def action_of(case: Mapping[str, Any]) -> Action:
    """The shell command in a case. Raises PayloadError."""
    dialect = maybe(case, "shell", "bash").strip().lower()
    dialect = {"sh": "bash", "zsh": "bash", "pwsh": "powershell"}.get(dialect, dialect)
    if dialect not in get_args(Dialect):
        raise PayloadError("the field `shell` must be bash, powershell or cmd")
    if "\0" in (cwd := maybe(case, "cwd", ".")):
        raise PayloadError("the field `cwd` holds a NUL character")
    return Action.shell(
        need(case, "command", str),
        dialect=dialect,
        cwd=os.path.normpath(os.path.join(current_folder(), os.path.expanduser(cwd))),
        user_message=maybe(case, "user_message", "") or None,
    )

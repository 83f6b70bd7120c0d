"""A notebook's cells, as the shell text that would do the same."""

import json
import os
import shlex
from typing import Any

_LARGEST = 32 << 20
_SHELLS = ("%%bash", "%%sh", "%%script bash", "%%script sh", "%%system")
# IPython's aliases for programs.
_PROGRAMS = ("%rm ", "%rmdir ", "%mv ", "%cp ", "%cat ", "%pip ", "%conda ", "%cd ")


def cell_script(path: str, cell_id: str) -> str | None:
    """The script of a cell as it is saved, or None if the notebook cannot be read.

    VS Code's own ids for cells are not in the file. For those, every code cell is judged.
    """
    cells = _code_cells(path)
    chosen = [cell for cell in cells if cell.get("id") == cell_id] or cells
    if not chosen:
        return None
    scripts = (_script(cell.get("source", "")) for cell in chosen)
    return "\n".join((f"cd {shlex.quote(os.path.dirname(path))}", *scripts))


def _code_cells(path: str) -> list[dict[str, Any]]:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST:
            return []
        with open(path, "rb") as file:
            return [cell for cell in json.load(file)["cells"] if cell["cell_type"] == "code"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []


def _script(source: object) -> str:
    code = "".join(map(str, source)) if isinstance(source, list) else str(source)
    first, _, rest = code.lstrip().partition("\n")
    if first.startswith(_SHELLS):
        return f"bash -c {shlex.quote(rest)}"
    commands, python = [], []
    for line in code.replace("\\\n", "").split("\n"):
        text = line.lstrip()
        is_command = text.startswith(("!", *_PROGRAMS)) and not text.startswith("!=")
        if is_command:
            commands.append(f"bash -c {shlex.quote(text.lstrip('!%'))}")
        is_python = not is_command and not (text[:1] == "%" and text[1:2] not in " (")
        python.append(line if is_python else line.removesuffix(text) + "pass")
    body = "\n".join(python)
    return "\n".join((*commands, f"python3 -c {shlex.quote(body)}"))

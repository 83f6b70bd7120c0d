"""The text in a tool's result. Claude Code takes an edited result only in the tool's own shape."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

# For these tools, the members that the model reads. Of any other tool's result it may read all.
_SHOWN: Mapping[str, tuple[str, ...]] = {
    "Bash": ("stdout", "stderr", "structuredContent"),
    "PowerShell": ("stdout", "stderr"),
    "Read": ("file", "pages"),
    "Grep": ("content", "filenames"),
    "Glob": ("filenames",),
    "WebFetch": ("result",),
    "WebSearch": ("results",),
    "Agent": ("content",),
    # These confirm the agent's own words, or carry the user's or the host's.
    **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit", "TodoWrite", "Skill"), ()),
    **dict.fromkeys(("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ToolSearch"), ()),
}
# Members that the host checks or decodes.
_NOT_TEXT = frozenset(
    {"type", "cellType", "cell_id", "tool_use_id", "filePath", "outputDir", "notText"}
    | {"base64", "blob", "image_data", "mimeType", "mediaType", "media_type"}
)


def texts_of(tool: str, result: Any) -> tuple[str, ...]:
    """Each piece of text that the model would read, in order."""
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    _rewrite(tool, result, collect)
    return tuple(found)


def with_texts(tool: str, result: Any, texts: Sequence[str]) -> Any:
    """`result` with `texts` in the places of its own. Places that are left over become empty."""
    fresh = iter(texts)
    return _rewrite(tool, result, lambda _: next(fresh, ""))


def _rewrite(tool: str, result: Any, change: Callable[[str], str]) -> Any:
    if tool not in _SHOWN or not isinstance(result, dict):
        return _walk(result, change)
    shown = set(_SHOWN[tool]) - ({"stdout"} if result.get("isImage") else set())
    return {key: _walk(each, change) if key in shown else each for key, each in result.items()}


def _walk(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value) if value else value
    if isinstance(value, list):
        return [_walk(each, change) for each in value]
    if not isinstance(value, dict):
        return value
    is_media = value.get("type") in ("image", "audio", "base64")
    return {
        key: each
        if isinstance(each, str) and (key in _NOT_TEXT or (is_media and key == "data"))
        else _walk(each, change)
        for key, each in value.items()
    }

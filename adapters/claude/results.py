"""The text in a tool's result. Claude Code takes an edited result only in the tool's own shape."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from guard_gateway.plugin import maybe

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


def texts_of(payload: Mapping[str, Any]) -> tuple[str, ...]:
    """Each piece of text that the model would read, in order."""
    if payload.get("hook_event_name") == "PostToolUseFailure":
        return (maybe(payload, "error", ""),)
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    _rewrite(payload, collect)
    return tuple(found)


def with_texts(payload: Mapping[str, Any], texts: Sequence[str]) -> Any:
    """The result with `texts` in the places of its own. Places that are left over become empty."""
    fresh = iter(texts)
    return _rewrite(payload, lambda _: next(fresh, ""))


def _rewrite(payload: Mapping[str, Any], change: Callable[[str], str]) -> Any:
    tool, result = str(payload.get("tool_name")), payload.get("tool_response")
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

"""A tool's result as Gemini CLI words it, and Qwen Code, which is a fork of it."""

from collections.abc import Mapping
from typing import Any

from guard_gateway.plugin import need, strings_in


def texts(payload: Mapping[str, Any]) -> list[str]:
    """Of a list of parts only the text counts: the others hold images and sound."""
    content = need(payload, "tool_response", dict).get("llmContent")
    parts = content if isinstance(content, list) else [content]
    return strings_in([each.get("text") if isinstance(each, dict) else each for each in parts])

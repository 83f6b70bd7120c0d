"""The secrets that an agent spelt out itself, which there is no use in hiding from it."""

from guard_gateway.datatypes.action import Action
from guard_gateway.redaction.secrets import find_secrets
from guard_gateway.text.json_values import strings_in

_MOST = 200


def typed_secrets(action: Action) -> list[str]:
    """Only the call's own words count, not what a file held before or a command would print."""
    texts = [action.command, *(strings_in(action.arguments) if action.kind == "mcp" else ())]
    for change in action.changes:
        texts += (change.content or "", *(each.new for each in change.replacements))
    found = (text[each.start : each.end] for text in texts for each in find_secrets(text))
    return list(dict.fromkeys(found))[:_MOST]

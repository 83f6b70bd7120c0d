"""What guard checks itself before it believes a judge that says the person asked for a call."""

import re

from guard_gateway.action import Action
from guard_gateway.decision import Decision
from guard_gateway.identity import whole_call

_ASSENT = frozenset(
    {"ahead", "all", "and", "approve", "approved", "can", "confirm", "confirmed", "continue"}
    | {"fine", "for", "good", "just", "now", "okay", "please", "proceed", "run", "sure", "that"}
    | {"the", "this", "yeah", "yep", "yes", "you"}
)


def could_consent(action: Action, decision: Decision) -> bool:
    """Whether a person's message names anything in the call. "Go ahead" never does."""
    return not action.agent and _names_call(action.user_message or "", action, decision)


def is_consent(quote: str, message: str, action: Action, decision: Decision) -> bool:
    """Whether the judge quotes words of `message` that name something in the call."""
    quoted = " ".join(_words(quote))
    in_message = f" {quoted} " in f" {' '.join(_words(message))} "
    return in_message and could_consent(action, decision) and _names_call(quote, action, decision)


def _names_call(text: str, action: Action, decision: Decision) -> bool:
    named = {word for word in _words(text) if len(word) > 2} - _ASSENT
    if not named:
        return False
    targets = (effect.target.rpartition("/")[2] for effect in decision.effects)
    return not named.isdisjoint(_words(" ".join((whole_call(action), *targets))))


def _words(text: str) -> list[str]:
    # Scripts without spaces run straight into a Latin name.
    return re.findall(r"[a-z0-9]+|[^\W_a-z0-9]+", text.lower())

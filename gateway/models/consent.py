"""What guard checks itself before it believes a judge that says the person asked for a call."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.effects import Effect
from guard_gateway.datatypes.fingerprints import whole_call

_ASSENT = frozenset(
    {"ahead", "all", "and", "approve", "approved", "can", "confirm", "confirmed", "continue"}
    | {"fine", "for", "good", "just", "now", "okay", "please", "proceed", "run", "sure", "that"}
    | {"the", "this", "yeah", "yep", "yes", "you"}
)


def could_consent(action: Action, stopped: Sequence[Effect]) -> bool:
    """Whether a person's message names something in each stopped command, as "go ahead" cannot."""
    return not action.agent and _names_each(action.user_message or "", action, stopped)


def is_consent(quote: str, message: str, action: Action, stopped: Sequence[Effect]) -> bool:
    """Whether the judge quotes words of `message` that name something in each stopped command."""
    quoted = " ".join(_words(quote))
    in_message = f" {quoted} " in f" {' '.join(_words(message))} "
    return in_message and not action.agent and _names_each(quote, action, stopped)


def _names_each(text: str, action: Action, stopped: Sequence[Effect]) -> bool:
    """With no `stopped` effects, the call counts as a whole."""
    named = {word for word in _words(text) if len(word) > 2} - _ASSENT
    # A command's own words leave out comments, which the agent could fill with the person's.
    targets: dict[tuple[tuple[str, ...], ...], list[str]] = {} if stopped else {(): []}
    for effect in stopped:
        commands = (*effect.via, effect.command) if effect.command else ()
        targets.setdefault(commands, []).append(effect.target.rpartition("/")[2])
    for commands, names in targets.items():
        call = " ".join(map(" ".join, commands)) or whole_call(action)
        if named.isdisjoint(_words(" ".join((call, *names)))):
            return False
    return True


def _words(text: str) -> list[str]:
    # Scripts without spaces run straight into a Latin name.
    return re.findall(r"[a-z0-9]+|[^\W_a-z0-9]+", text.lower())

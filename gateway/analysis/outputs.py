"""New paths that a command is told to make, even if its program is not understood."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from guard_gateway.analysis import paths
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern

if TYPE_CHECKING:
    from guard_gateway.analysis.invocation import Invocation

_OUTPUT_OPTION = lazy_pattern(
    r"-o|--(out(put)?([-_]?(dir|directory|folder|path))?|(save|results?|log|report)[-_]?dir)",
    re.IGNORECASE,
)
_SCAFFOLDING = frozenset(["new", "init", "create", "startproject", "startapp"])
# For these, the same words name a format, a pattern or a setting.
_NO_OUTPUT = frozenset(["grep", "rg", "find", "ps", "set", "echo", "kubectl", "aws", "az", "ssh"])
_PLAIN_NAME = lazy_pattern(r"(\./)?\w[\w/-]{0,200}")
_MAX_WORDS = 32


def claim_outputs(call: "Invocation") -> None:
    """Note them as the session's own, so that it may remove them again.

    A name with a dot is left alone: it is a file's, and may come to hold a generated key.
    """
    for name in _named_outputs(call):
        word = Value(name)
        if _PLAIN_NAME.fullmatch(name) and call.is_absent(word):
            path = call.resolve(word) or "/"
            if paths.checkout_of(call.scene, path) and not call.ledger.holds_users_work(path):
                call.ledger.claim(path)


def _named_outputs(call: "Invocation") -> Iterator[str]:
    words = [each.text if each.known else "" for each in call.args[:_MAX_WORDS]]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, sign, value = word.partition("=")
        if word[:1] == "-" and _OUTPUT_OPTION.fullmatch(option) and call.program not in _NO_OUTPUT:
            yield value if sign else following
    if call.program.startswith("create-"):
        yield from words[:1]
    elif len(words) > 1 and words[0] in _SCAFFOLDING and call.program not in _NO_OUTPUT:
        yield from [word for word in words[1:4] if word[:1] != "-"][:2]

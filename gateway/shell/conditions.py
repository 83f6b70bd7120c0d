"""What a test of a file says about the commands that depend on it."""

import posixpath

from guard_gateway.shell.frame import Frame
from guard_gateway.shell.state import State
from guard_gateway.shell.syntax import Block, Negated, Node, Simple, Test, Text, Word


def knowing(frame: Frame, condition: Node, state: State, *, passed: bool) -> Frame:
    """`frame`, for code that runs only if `condition` has passed, or only if it has failed."""
    while isinstance(condition, Block) and len(condition.statements) == 1:
        condition = condition.statements[0]
    if isinstance(condition, Negated):
        return knowing(frame, condition.body, state, passed=not passed)
    if not isinstance(condition, Simple | Test) or len(condition.words) > 5:
        return frame
    words = [_literal(word) for word in condition.words]
    if isinstance(condition, Simple):
        words = words[1:-1] if words[:1] == ["["] else words[1:] if words[:1] == ["test"] else []
    if words[:1] == ["!"]:
        words, passed = words[1:], not passed
    match words, list(state.folders):
        case ["-f" | "-e", str() as path], [str() as folder] if not passed:
            return frame._replace(missing=posixpath.join(folder, path))
    return frame


def _literal(word: Word) -> str | None:
    texts = [part.text for part in word if isinstance(part, Text)]
    return "".join(texts) if len(texts) == len(word) else None

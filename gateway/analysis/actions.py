"""From an action to its effects."""

from collections.abc import Iterable
from typing import NamedTuple

from guard_gateway.analysis.engine import Engine
from guard_gateway.analysis.invocation import Invocation
from guard_gateway.analysis.ledger import Frame, Ledger, TooDeep
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.datatypes.facts import Fact, Memory
from guard_gateway.datatypes.limits import MAX_NESTING, TooMuchWork
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.shell.commands import SimpleCommand, Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.files import ChangedPath
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.git.runner import use_config_of

# Every command of such a text runs in a folder that the text itself names.
_SETS_FOLDER = lazy_pattern(r"""\s*+cd ++["']?[/~][^;&|\n]*+&&(?:[^;&|\n]|&&|>&|\|(?!\|))*+\s*+$""")

# The host's shell may have been left with any.
_UNKNOWN_ARGUMENTS = tuple(Value(f"${number}", known=False) for number in (1, 2, 3))


class Analysis(NamedTuple):
    """What an action would do.

    Attributes:
        commands: The words of every command found, each of which has at least one effect.
        facts: For the session's memory, unless the action is stopped.
    """

    effects: tuple[Effect, ...]
    commands: tuple[tuple[str, ...], ...]
    facts: tuple[Fact, ...]


def analyse(
    action: Action,
    scene: Scene,
    memory: Memory,
    catalogue: Catalogue,
    so_far: list[Effect] | None = None,
    *,
    config: Config | None = None,
) -> Analysis:
    """Work out the effects of `action`. There is always at least one. Nothing is run but git.

    `so_far` receives each effect as it is found, and so outlasts a crash or a deadline.
    `config` says which further files are secret.
    """
    use_config_of(scene.home, action.env)
    ledger = _follow(action, scene, memory, catalogue, config, (), so_far)
    effects, commands, facts = ledger.effects, ledger.commands, ledger.facts
    if awaited := ledger.awaited:
        # A host can judge a call before it applies an earlier one, which may yet be declined.
        later = _follow(action, scene, memory, catalogue, config, awaited)
        seen = set(effects)
        effects += [
            each
            for each in later.effects
            if each not in seen and not (each.kind is Kind.WRITE and each.target in awaited)
        ]
        commands |= later.commands
        facts += tuple(fact for fact in later.facts if fact.topic in ("written", "derived"))
    return Analysis(tuple(effects) or (Effect(Kind.NOTHING),), tuple(filter(None, commands)), facts)


def _follow(
    action: Action,
    scene: Scene,
    memory: Memory,
    catalogue: Catalogue,
    config: Config | None,
    applied: Iterable[str],
    so_far: list[Effect] | None = None,
) -> Ledger:
    """What the action does, if the session's last writes to the files `applied` come first."""
    exact = action.cwd_is_exact or _SETS_FOLDER.match(action.command) is not None
    ledger = Ledger(scene, memory, cwd_is_exact=exact, agent=action.agent, config=config)
    if so_far is not None:
        ledger.effects = so_far
    for path in applied:
        text = ledger.recall("written", path) or None
        ledger.disk.put(path, ChangedPath("file", text, ledger.sources_of(path), whole=bool(text)))
    ledger.texts.append(action.command)
    engine = Engine(ledger, catalogue, action.env)
    tracks_cwd = action.kind == "shell" and not action.cwd_is_exact
    cwd = (ledger.recall("cwd") if tracks_cwd else None) or action.cwd
    frame = Frame(ledger.disk.resolve(cwd))
    try:
        if action.kind == "shell" and action.dialect == "bash":
            _, left_in = engine.script(frame, action.command, args=_UNKNOWN_ARGUMENTS)
            if tracks_cwd and left_in != frame.cwd:
                ledger.remember(Fact("cwd", value=left_in or ""))
        else:
            from guard_gateway.analysis.tools.file_tools import explain_tool

            ledger.texts += (*action.paths, *(change.path for change in action.changes))
            if action.kind in ("mcp", "unknown"):
                ledger.texts.append(repr(action.arguments))
            explain_tool(Invocation(engine, frame, SimpleCommand((), frame.cwd)), action)
        engine.unexplained.report()
    except (TooDeep, RecursionError):
        ledger.give_up(f"it nests more than {MAX_NESTING} levels deep")
    except TooMuchWork:
        ledger.give_up("it does more than can be followed; split it into smaller calls")
    return ledger

"""The library's front door."""

import os
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.events import Result, Screened
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.pipeline.settings import compile_policy
from guard_gateway.workspace.folders import expand_home


class Gateway:
    """Judges calls and screens results under the user's config. Safe to share between threads.

    Args:
        home: A folder that stands in for `GUARD_HOME`.
        config: The keys of `config.toml`, in place of the user's file. A project's file and a
            managed policy still apply. Raises GuardError if it is wrong.
        record: Record each decision, remember what each `Action.session` made, and hold calls
            that nobody can be asked about for `guard approve`.
        budget: Count each session's denials and repeated calls, in guard's state folder.
        models: Ask the models that the user has configured, if any.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        config: Mapping[str, Any] | None = None,
        record: bool = False,
        budget: bool = False,
        models: bool = True,
    ) -> None:
        folders = Folders.under(home) if home else Folders.locate()
        layer = None
        if config is not None:
            from guard_gateway.config.in_code import layer_in_code

            layer = layer_in_code(config)
        self._pipeline = Pipeline(
            folders, record=record, budget=budget, models=models, config_file=layer
        )
        weakref.finalize(self, self._pipeline.close)
        if layer:
            compile_policy(layer.config, self._pipeline.registry)

    def judge(self, action: Action) -> Decision:
        """What should happen to `action`, which is never run. guard's own failure is an `ask`."""
        return self._pipeline.judge(_placed(action))

    def screen(self, text: str, action: Action | None = None) -> Screened:
        """What an agent may read of `text`, the result of `action`."""
        return self._pipeline.screen(Result(_placed(action or Action(kind="unknown")), (text,)))


def _placed(action: Action) -> Action:
    """`action` with its folders absolute, as the calling program would understand them."""

    def absolute(folder: str, home: str) -> str:
        folder = expand_home(os.fspath(folder), home)
        return folder if os.path.isabs(folder) else os.path.realpath(folder)

    try:
        home = absolute(action.home, os.path.expanduser("~"))
        cwd, project = absolute(action.cwd, home), action.project and absolute(action.project, home)
    except (OSError, TypeError, ValueError):
        return replace(action, cwd_is_exact=False)
    if (home, cwd, project) == (action.home, action.cwd, action.project):
        return action
    return replace(action, home=home, cwd=cwd, project=project)


def pipeline_of(gateway: Gateway) -> Pipeline:
    """For guard's own adapters, which hand on events of every kind."""
    return gateway._pipeline

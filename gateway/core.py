"""The library's front door."""

import os
import weakref

from guard_gateway.action import Action
from guard_gateway.config.folders import Folders
from guard_gateway.decision import Decision
from guard_gateway.events import Result, Screened
from guard_gateway.pipeline import Pipeline


class Gateway:
    """Judges calls and screens results under the user's config. Safe to share between threads.

    Args:
        home: A folder that stands in for `GUARD_HOME`.
        record: Record each decision, remember what each `Action.session` made, and hold calls
            that nobody can be asked about for `guard approve`.
        budget: Count each session's denials and repeated calls, in guard's state folder.
        models: Ask the models that the user has configured, if any.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        record: bool = False,
        budget: bool = False,
        models: bool = True,
    ) -> None:
        folders = Folders.under(home) if home else Folders.locate()
        self._pipeline = Pipeline(folders, record=record, budget=budget, models=models)
        weakref.finalize(self, self._pipeline.close)

    def judge(self, action: Action) -> Decision:
        """What should happen to `action`, which is never run. guard's own failure is an `ask`."""
        return self._pipeline.judge(action)

    def screen(self, text: str, action: Action | None = None) -> Screened:
        """What an agent may read of `text`, the result of `action`."""
        return self._pipeline.screen(Result(action or Action(kind="unknown"), (text,)))

"""The model tier as the pipeline sees it. With no model on, it imports nothing more."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.effects import Effect
from guard_gateway.datatypes.events import Result, Screened
from guard_gateway.models.choice import choose
from guard_gateway.workspace.folders import Scene

if TYPE_CHECKING:
    from guard_gateway.hosts.contract import Adapter
    from guard_gateway.models.backend import ModelBackend
    from guard_gateway.models.endpoints import Endpoints
    from guard_gateway.models.notebook import Notebook
    from guard_gateway.models.panel import Panel
    from guard_gateway.store.database import Store


class ModelTier:
    """Safe to share between threads. Deadlines are on `time.monotonic()`."""

    def __init__(
        self,
        folders: Folders,
        adapters: Sequence["Adapter"],
        backends: Sequence["ModelBackend"],
        store: "Store | None",
    ) -> None:
        self._folders = folders
        self._adapters = tuple(adapters)
        self._backends = backends
        self._store = store

    def is_on(self, config: Config, action: Action) -> bool:
        """Whether there is any model to ask."""
        return any(choose(config, self._folders, action.env))

    def review(
        self, action: Action, decision: Decision, config: Config, scene: Scene, deadline: float
    ) -> Decision:
        """The local `decision` after the models. A model's failure follows `on_failure`."""
        if (panel := self._panel(config, action.env)) is None:
            return decision
        from guard_gateway.models.calls import Hearing

        return Hearing(panel, action, decision, scene).decide(deadline)

    def request_for(
        self, action: Action, decision: Decision, config: Config, scene: Scene
    ) -> dict[str, Any] | None:
        """The `provider`, `url` and `body` of the classifier's request, if it would get one."""
        if (panel := self._panel(config, action.env)) is None:
            return None
        from guard_gateway.models.calls import Hearing

        return Hearing(panel, action, decision, scene).request()

    def screen(
        self,
        result: Result,
        screened: Screened,
        config: Config,
        deadline: float,
        *,
        effects: Sequence[Effect] = (),
        scene: Scene | None = None,
    ) -> Screened:
        """The offline answer to a result, or a stricter one."""
        is_open = config.classifier.screen and screened.verdict != "withhold"
        if not is_open or (panel := self._panel(config, result.action.env)) is None:
            return screened
        from guard_gateway.models import results

        if not results.is_for_model(
            result, effects, config, scene or Scene(result.action.home, None)
        ):
            return screened
        return results.screen(panel, result, screened, deadline)

    def _panel(self, config: Config, env: Mapping[str, str]) -> "Panel | None":
        choice = choose(config, self._folders, env)
        if not any(choice):
            return None
        from guard_gateway.models.panel import Panel

        return Panel(
            choice, config, env, self._endpoints, self._notebook, self._adapters, self._goal
        )

    def _goal(self, project: str | None) -> str | None:
        from guard_gateway.models.notebook import read_goal

        return read_goal(self._folders, project, self._store)

    @cached_property
    def _endpoints(self) -> "Endpoints":
        from guard_gateway.models.endpoints import Endpoints

        return Endpoints(self._folders, self._backends)

    @cached_property
    def _notebook(self) -> "Notebook":
        from guard_gateway.models.notebook import Notebook

        return Notebook(self._store)

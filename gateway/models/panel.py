"""The models that are on for one call, and what they share."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from guard_gateway.config.credentials import key_variables
from guard_gateway.config.model_schema import Classifier, Judge
from guard_gateway.config.schema import Config
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.choice import Choice
from guard_gateway.models.endpoints import Endpoints, Model
from guard_gateway.models.notebook import Notebook

_SHORTEST_KEY = 8


class Panel(NamedTuple):
    """At least one of the providers in `choice` is on."""

    choice: Choice
    config: Config
    env: Mapping[str, str]
    endpoints: Endpoints
    notebook: Notebook
    adapters: Sequence[object]
    goal: Callable[[str | None], str | None]

    @property
    def scorer_name(self) -> str:
        """The classifier, or the judge when it is alone."""
        return self.choice.classifier or self.choice.judge or ""

    def scorer(self, *, needs_key: bool = True) -> Model:
        """Raises ModelFailure."""
        settings: Classifier | Judge
        settings = self.config.classifier if self.choice.classifier else self.config.judge
        try:
            return self.endpoints.find(self.scorer_name, settings, self.env)
        except ModelFailure:
            if needs_key:
                raise
            return self.endpoints.without_key(self.scorer_name, settings, self.env)

    def judge(self) -> Model:
        """Raises ModelFailure."""
        return self.endpoints.find(self.choice.judge or "", self.config.judge, self.env)

    def keys(self, model: Model) -> list[str]:
        """guard's own keys, to be kept out of the evidence."""
        known = (model.endpoint.key, *(self.env.get(n, "") for n in key_variables(self.config)))
        return [key for key in known if len(key) >= _SHORTEST_KEY]

"""The models that are on for one call, and what they share."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from guard_gateway.config.credentials import KEY_VARIABLES
from guard_gateway.config.model_schema import Classifier, Judge
from guard_gateway.config.schema import Config
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.choice import ChosenModels
from guard_gateway.models.endpoints import SHORTEST_KEY, Endpoints, Model
from guard_gateway.models.notebook import Notebook


class Panel(NamedTuple):
    """At least one of the providers in `choice` is on."""

    choice: ChosenModels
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
        """Every provider's key that guard can see, to be kept out of the evidence."""
        in_env = (self.env.get(name, "").strip() for name in sorted(KEY_VARIABLES))
        known = (model.endpoint.key, *in_env, *self.endpoints.fetched_keys())
        return [key for key in known if len(key) >= SHORTEST_KEY]

"""The one way into guard, which every entry point takes.

It finds the settings and session of an event, then hands a call to `judging` and a result to
`results`.
"""

import functools
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guard_gateway import aftermath
from guard_gateway.action import Action
from guard_gateway.assessment import Context, assess, find_effects
from guard_gateway.config.errors import GuardError, StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.contract import Caller, Footprint
from guard_gateway.decision import Decision, Finding, Verdict
from guard_gateway.effects import Effect
from guard_gateway.events import Answer, Event, Outcome, Prompt, Result, Screened, Start
from guard_gateway.failure import failed
from guard_gateway.judging import Judging, Terms, unsettled
from guard_gateway.memory import Fact
from guard_gateway.registry import Registry
from guard_gateway.results import screen_and_record
from guard_gateway.scene import find_project, set_scene
from guard_gateway.session import Session
from guard_gateway.settings import Settings, SettingsCache
from guard_gateway.store import notes, records
from guard_gateway.store.database import Store
from guard_gateway.store.sessions import Unstored

if TYPE_CHECKING:
    from guard_gateway.models.tier import ModelTier

# The session of `guard setup`'s sample call: enforced in every mode, and never recorded.
PROBE_SESSION = "guard-probe"

_YEAR = 365 * 24 * 3600


class Pipeline:
    """Safe to share between threads.

    Args:
        record: Record decisions, remember sessions, and hold calls for approval.
        budget: Count denials and repeated calls.
        models: Ask the models that the user has configured.
        config_file: Stands in for the user's own config file.
    """

    def __init__(
        self,
        folders: Folders,
        *,
        record: bool = True,
        budget: bool = True,
        models: bool = True,
        config_file: Path | None = None,
        registry: Registry | None = None,
    ) -> None:
        self.folders = folders
        self.registry = registry or Registry.load()
        self.store = Store(folders.database)
        self._record = record
        self._budget = budget
        self._use_models = models
        self._settings = SettingsCache(folders, self.registry, config_file)
        self._unstored = Unstored()

    def handle(self, event: Event) -> Outcome:
        """The answer to any event."""
        if isinstance(event, Action):
            return self.judge(event)
        if isinstance(event, Result):
            return self.screen(event)
        # A store that cannot be written is reported with the next call, which can be stopped.
        with suppress(StoreError):
            self._note(event)
        return None

    def judge(self, action: Action, findings: Iterable[Finding] = ()) -> Decision:
        """What the host is to do with a call. It never raises."""
        return self._judge(action, findings, live=True)

    def check(self, action: Action) -> Decision:
        """Like `judge`, but in shadow mode too it gives the verdict that enforcing would."""
        return self._judge(action, (), live=False)

    def refuse(self, action: Action, error: BaseException) -> Decision:
        """The answer to a call that could not be read or judged in time. It never raises."""
        return self._judge(action, (), live=True, error=error)

    def screen(
        self, result: Result, *, live: bool = True, effects: tuple[Effect, ...] = ()
    ) -> Screened:
        """What the agent may read of a result. Unless `live`, shadow mode hides no verdict.

        `effects` are those of the call's decision, if the caller still has it.
        """
        session = self._session(result.action)
        context, _ = self._context(result.action, session)
        store = self.store if self._records(result.action) else None
        screened = screen_and_record(result, context, session, store, self._models, effects)
        if result.action.session and self._store_for(result.action):
            with suppress(StoreError), self.store.transaction():
                for facts in aftermath.conclude(result, session.memory):
                    session.keep(facts, content=context.settings.config.log.content != "none")
        shadow = live and context.settings.config.mode == "shadow"
        return Screened("pass", result.texts, id=screened.id) if shadow else screened

    def settings(self, action: Action) -> Settings:
        """The config and policy that apply to `action`."""
        return self._context(action, self._session(action))[0].settings

    def model_request(self, action: Action) -> dict[str, Any] | None:
        """What the classifier would be sent about `action`, if anything."""
        context, _ = self._context(action, self._session(action))
        decision = assess(action, find_effects(action, context)[0], context)
        config = context.settings.config
        models = self._models
        return models.request_for(action, decision, config, context.scene) if models else None

    def close(self) -> None:
        self.store.close()

    def _judge(
        self,
        action: Action,
        findings: Iterable[Finding],
        *,
        live: bool,
        error: BaseException | None = None,
    ) -> Decision:
        started, is_probe = time.monotonic(), action.session == PROBE_SESSION
        decision, shadow = Decision(verdict=Verdict.DEFER), False
        try:
            session = self._session(action)
            context, trouble = self._context(action, session)
            shadow = live and not is_probe and context.settings.config.mode == "shadow"
            terms = Terms(
                store=self._store_for(action),
                records=self._record,
                budget=self._budget,
                models=None if is_probe else self._models,
                lifts=not self.registry.failed,
                shadow=shadow,
                started=started,
            )
            judging = Judging(action, context, session, terms)
            if error is None:
                decision = judging.weigh(findings)
            if problem := error or trouble or context.settings.error:
                decision = failed(problem, decision)
            if is_probe or isinstance(trouble, StoreError):
                return unsettled(action, decision, shadow=shadow)
            return judging.conclude(decision)
        except Exception as crash:
            return unsettled(action, failed(crash, decision), shadow=shadow)

    def _context(self, action: Action, session: Session) -> tuple[Context, Exception | None]:
        """The context, as far as it can be had, and what went wrong in getting it."""
        trouble: Exception | None = None
        try:
            self._require_plugins(action)
            project = session.project(action.project or action.cwd, action.home)
        except GuardError as error:
            trouble, project = error, find_project(action.project or action.cwd, action.home)
            session = Session(None, action.host, "", self._unstored)
        try:
            footprint = self._settings.footprint(Caller(action.cwd, action.home, action.env))
        except Exception as error:
            trouble, footprint = error, Footprint()
        scene = set_scene(project, action.home, action.env)
        settings = self._settings.get(project, action.host)
        return Context(scene, settings, session.memory, footprint, self.folders), trouble

    def _require_plugins(self, action: Action) -> None:
        """Refuse to go on without a plugin whose rules were in force before."""
        if not self._records(action):
            return
        for name, problem in zip(self.registry.failed, self.registry.problems, strict=True):
            if notes.get(self.store, "restricting-plugin", name):
                raise GuardError(problem)
        for name in self.registry.restricting:
            if not notes.get(self.store, "restricting-plugin", name):
                notes.put(self.store, "restricting-plugin", name, "yes", _YEAR)

    def _note(self, event: Prompt | Answer | Start) -> None:
        if isinstance(event, Answer):
            if self._record:
                records.set_answer(self.store, event.decision_id, event.approved)
            return
        session = self._session(event)
        content = self._settings.get(None, event.host).config.log.content != "none"
        if isinstance(event, Prompt):
            from guard_gateway.screening.destinations import destinations_in

            # After a turn that no person wrote, the last request no longer gives consent.
            said = event.text if event.from_person else ""
            named = (Fact("named", each) for each in destinations_in(said))
            session.keep((Fact("message", "", said), *named), content=content)
            return
        session.project(event.cwd, event.home)
        session.keep((), content=content)

    def _session(self, event: Action | Prompt | Start) -> Session:
        return Session(self._store_for(event), event.host, event.session, self._unstored)

    def _store_for(self, event: Action | Prompt | Start) -> Store | None:
        uses_store = (self._record or self._budget) and event.session != PROBE_SESSION
        return self.store if uses_store else None

    def _records(self, action: Action) -> bool:
        return self._record and action.session != PROBE_SESSION

    @functools.cached_property
    def _models(self) -> "ModelTier | None":
        if not self._use_models:
            return None
        from guard_gateway.models.tier import ModelTier

        return ModelTier(self.folders, self.registry, self.store if self._record else None)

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

    def judge(
        self, action: Action, findings: Iterable[Finding] = (), context: Context | None = None
    ) -> Decision:
        """What the host is to do with a call. It never raises."""
        return self._judge(action, findings, live=True, context=context)

    def check(self, action: Action) -> Decision:
        """Like `judge`, but in shadow mode too it gives the verdict that enforcing would."""
        return self._judge(action, (), live=False)

    def refuse(self, action: Action, error: BaseException) -> Decision:
        """The answer to a call that could not be read or judged in time. It never raises."""
        return self._judge(action, (), live=True, error=error)

    def screen(
        self,
        result: Result,
        context: Context | None = None,
        effects: tuple[Effect, ...] = (),
        *,
        live: bool = True,
    ) -> Screened:
        """What the agent may read of a result. Unless `live`, shadow mode hides no verdict.

        A caller that still has the `context` and `effects` of the call saves finding them again.
        """
        action = result.action
        context = context or self.context(action)
        session, config = context.session, context.settings.config
        session.refresh()
        store = self.store if self._records(action) else None
        screened = screen_and_record(result, context, store, self._models, effects)
        has_aftermath = not effects or aftermath.may_change_files(effects)
        if has_aftermath and action.session and self._store_for(action):
            with suppress(StoreError), self.store.transaction():
                for facts in aftermath.conclude(result, session.memory):
                    session.keep(facts, content=config.log.keeps_content)
        shadow = live and config.mode == "shadow"
        return Screened("pass", result.texts, id=screened.id) if shadow else screened

    def context(self, action: Action) -> Context:
        """What `action` is judged against, as far as it can be had."""
        trouble: Exception | None = None
        session, folder = self._session(action), action.project or action.cwd
        try:
            trouble = self._missed_plugin(action)
            project = session.project(folder, action.home)
        except StoreError as error:
            trouble, project = error, find_project(folder, action.home)
            session = Session(None, action.host, "", self._unstored)
        try:
            footprint = self._settings.footprint(Caller(action.cwd, action.home, action.env))
        except Exception as error:
            trouble, footprint = error, Footprint()
        scene = set_scene(project, action.home, action.env)
        settings = self._settings.get(project, action.host)
        return Context(scene, settings, session, footprint, self.folders, trouble)

    def settings(self, action: Action) -> Settings:
        """The config and policy that apply to `action`."""
        return self.context(action).settings

    def model_request(self, action: Action) -> dict[str, Any] | None:
        """What the classifier would be sent about `action`, if anything."""
        context = self.context(action)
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
        context: Context | None = None,
        error: BaseException | None = None,
    ) -> Decision:
        started, is_probe = time.monotonic(), action.session == PROBE_SESSION
        decision, shadow = Decision(verdict=Verdict.DEFER), False
        try:
            context = context or self.context(action)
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
            judging = Judging(action, context, terms)
            if error is None:
                decision = judging.weigh(findings)
            if problem := error or context.trouble or context.settings.error:
                decision = failed(problem, decision)
            if is_probe or isinstance(context.trouble, StoreError):
                return unsettled(action, decision, shadow=shadow)
            return judging.conclude(decision)
        except Exception as crash:
            return unsettled(action, failed(crash, decision), shadow=shadow)

    def _missed_plugin(self, action: Action) -> GuardError | None:
        """The failure of a plugin whose rules were in force before, which must not just lapse."""
        if not self._records(action):
            return None
        for name in self.registry.restricting:
            if not notes.get(self.store, "restricting-plugin", name):
                notes.put(self.store, "restricting-plugin", name, "yes", _YEAR)
        for name, problem in zip(self.registry.failed, self.registry.problems, strict=True):
            if notes.get(self.store, "restricting-plugin", name):
                return GuardError(problem)
        return None

    def _note(self, event: Prompt | Answer | Start) -> None:
        if isinstance(event, Answer):
            if self._record:
                records.set_answer(self.store, event.decision_id, event.approved)
            return
        session = self._session(event)
        content = self._settings.get(None, event.host).config.log.keeps_content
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

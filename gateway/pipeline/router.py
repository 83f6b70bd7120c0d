"""The one way into guard, which every entry point takes.

It finds the settings and session of an event, then hands a call to `calls` and a result to
`results`.
"""

import functools
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guard_gateway.config.errors import GuardError, StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.config.layers import Layer
from guard_gateway.config.policy_files import PolicyFile
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Finding
from guard_gateway.datatypes.effects import Effect
from guard_gateway.datatypes.events import (
    Answer,
    Event,
    Outcome,
    Prompt,
    Result,
    Screened,
    Start,
    TurnEnd,
)
from guard_gateway.datatypes.facts import Fact
from guard_gateway.datatypes.failure import failed
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.contract import Caller
from guard_gateway.pipeline import answers, sandbox_notices, session_updates
from guard_gateway.pipeline.assessment import assess, find_effects
from guard_gateway.pipeline.calls import CallOptions, decide_call, without_store
from guard_gateway.pipeline.context import Context
from guard_gateway.pipeline.results import screen_and_record
from guard_gateway.pipeline.session import Session
from guard_gateway.pipeline.settings import Settings, SettingsCache
from guard_gateway.plugins.registry import Registry
from guard_gateway.store import notes
from guard_gateway.store.database import Store
from guard_gateway.store.sessions import Unstored
from guard_gateway.workspace.folders import find_project, set_scene

if TYPE_CHECKING:
    from guard_gateway.models.tier import ModelTier
    from guard_gateway.notify.announcer import Announcer
    from guard_gateway.pipeline.checkpointing import CallCheckpoints

# The session of `guard setup`'s sample call: enforced in every mode, and never recorded.
PROBE_SESSION = "guard-probe"

_YEAR = 365 * 24 * 3600


class Pipeline:
    """Safe to share between threads.

    Args:
        record: Record decisions, remember sessions, take checkpoints and hold calls for approval.
        budget: Count denials and repeated calls.
        models: Ask the models that the user has configured.
        config_file: Stands in for the user's own config file.
        watch: Have the kernel tell which files change, which pays in a process that stays.
        policy: Stands in for the machine's managed policy, to try one out.
    """

    def __init__(
        self,
        folders: Folders,
        *,
        record: bool = True,
        budget: bool = True,
        models: bool = True,
        config_file: Path | Layer | None = None,
        registry: Registry | None = None,
        watch: bool = False,
        policy: tuple[PolicyFile, ...] | None = None,
    ) -> None:
        self.folders = folders
        self.registry = registry or Registry.load(folders)
        self.store = Store(folders.database)
        self._record = record
        self._budget = budget
        self._use_models = models
        self._settings = SettingsCache(folders, self.registry, config_file, policy)
        self._unstored = Unstored()
        self._watch = watch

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
        sandbox_notices.call_starts(action, self.folders)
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
        may_have_changed = not effects or session_updates.may_change_files(effects)
        if may_have_changed and action.session and self._store_for(action):
            with suppress(StoreError), self.store.transaction():
                for facts in session_updates.conclude(result, session.memory):
                    session.keep(facts, content=config.log.keeps_content)
        if may_have_changed and live and store:
            screened = self._checkpoints.after(result, screened, context)
            self._announce(action, context)
        shadow = live and config.mode == "shadow"
        screened = Screened("pass", result.texts, id=screened.id) if shadow else screened
        # The sandbox confines in shadow mode too.
        return sandbox_notices.with_notices(action, screened, self.folders) if live else screened

    def context(self, action: Action) -> Context:
        """What `action` is judged against, as far as it can be had."""
        trouble: Exception | None = None
        session, folder = self._session(action), action.project or action.cwd
        try:
            trouble = self._missed_plugin(action)
            project = session.project(folder, action.home)
            began_with = session.began_with(project, self.folders)
        except StoreError as error:
            trouble, project, began_with = error, find_project(folder, action.home), ""
            session = Session(None, action.host, "", self._unstored)
        try:
            footprint = self._settings.footprint(Caller(action.cwd, action.home, action.env))
        except Exception as error:
            trouble, footprint = error, Footprint()
        scene = set_scene(project, action.home, action.env)
        settings = self._settings.get(project, action.host, began_with)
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

    def own_config(self) -> Config:
        """The config as it is outside any project and host."""
        return self._settings.get(None, "").config

    def close(self) -> None:
        if "_announcer" in vars(self):
            self._announcer.close()
        self.store.close()
        if "_checkpoints" in vars(self):
            self._checkpoints.close()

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
        try:
            context = context or self.context(action)
            options = CallOptions(
                store=self._store_for(action),
                records=self._record,
                budget=self._budget,
                models=None if is_probe else self._models,
                lifts=not self.registry.failed,
                shadow=live and not is_probe and context.settings.config.mode == "shadow",
                is_probe=is_probe,
                started=started,
                checkpoints=self._checkpoints if live and self._records(action) else None,
            )
        except Exception as crash:
            return without_store(action, failed(crash), shadow=False)
        decision = decide_call(action, context, options, findings, error)
        if live and self._records(action) and not isinstance(context.trouble, StoreError):
            self._announce(action, context)
        return decision

    def _announce(self, action: Action, context: Context) -> None:
        if (settings := context.settings.config.notify).channels:
            with suppress(Exception):
                self._announcer.catch_up(settings, action.env)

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

    def _note(self, event: Prompt | Answer | Start | TurnEnd) -> None:
        if isinstance(event, TurnEnd):
            if self._record:
                answers.turn_ends(self.store, event)
            return
        if isinstance(event, Answer):
            if self._record:
                answers.answer(
                    self.store, event.decision_id, approved=event.approved, once=event.once
                )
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
        session.began_with(session.project(event.cwd, event.home), self.folders)
        session.keep((), content=content)
        place = Action(
            kind="unknown", host=event.host, session=event.session, cwd=event.cwd, home=event.home
        )
        if self._records(place):
            self._checkpoints.session_starts(self.context(place))

    def _session(self, event: Action | Prompt | Start) -> Session:
        return Session(self._store_for(event), event.host, event.session, self._unstored)

    def _store_for(self, event: Action | Prompt | Start) -> Store | None:
        uses_store = (self._record or self._budget) and event.session != PROBE_SESSION
        return self.store if uses_store else None

    def _records(self, action: Action) -> bool:
        return self._record and action.session != PROBE_SESSION

    @functools.cached_property
    def _announcer(self) -> "Announcer":
        from guard_gateway.notify.announcer import Announcer

        return Announcer(self.folders, self.store)

    @functools.cached_property
    def _checkpoints(self) -> "CallCheckpoints":
        from guard_gateway.pipeline.checkpointing import CallCheckpoints

        return CallCheckpoints(self.folders, self.store, watch=self._watch)

    @functools.cached_property
    def _models(self) -> "ModelTier | None":
        if not self._use_models:
            return None
        from guard_gateway.models.tier import ModelTier

        adapters, store = [*self.registry.adapters.values()], self.store if self._record else None
        return ModelTier(self.folders, adapters, self.registry.backends, store)

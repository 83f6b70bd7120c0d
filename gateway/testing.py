"""The tests that every adapter must pass, for pytest.

Subclass `AdapterContract` under a name that starts with `Test`, and say how your host speaks:

    class TestMyHost(AdapterContract):
        adapter = MyHost()

        def payload(self, action): ...
        def verdict(self, reply): ...

Give `result` too if the host reports results, and set `kinds` if it lacks a tool.
"""

import copy
import dataclasses
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from unittest import SkipTest

from guard_gateway.config.errors import PayloadError
from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.action import Action, Change
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.events import Result, Screened
from guard_gateway.hosts.contract import Adapter, Caller, Reply, Setup
from guard_gateway.hosts.launcher import MARKER, Launcher
from guard_gateway.hosts.writing import apply, pending

__all__ = ["AdapterContract"]

_AWKWARD = 'say "hi" \\ $(x) `y` %s\n\u00e9\U0001f600'
_WRONG_VALUES: tuple[object, ...] = (None, 7, True, "", "\0", [], [None], {}, {"x": []})


class AdapterContract:
    """Each test works in its own temporary home, whose path holds a space and a quote."""

    adapter: Adapter
    # The kinds of call that `payload` can word. Leave out one for which the host has no tool.
    kinds: tuple[str, ...] = ("shell", "read", "write")

    def payload(self, action: Action) -> Mapping[str, Any]:
        """What the host sends before a `shell`, `read` or `write`, in `action.cwd` and session."""
        raise NotImplementedError

    def verdict(self, reply: Reply) -> Verdict:
        """What the host makes of `reply`: `allow` lifts its prompt, `defer` changes nothing."""
        raise NotImplementedError

    def result(self, action: Action, text: str) -> Mapping[str, Any] | None:
        """What the host sends after the `shell` call has printed `text`; None if nothing."""
        return None

    def test_its_name_suits_a_command_line_and_a_config_table(self) -> None:
        assert re.fullmatch(r"[a-z][a-z0-9-]*", self.adapter.name), self.adapter.name

    def test_a_command_arrives_unchanged(self, tmp_path: Path) -> None:
        action = self._round_trip(Action.shell(_AWKWARD), tmp_path)
        assert (action.kind, action.command) == ("shell", _AWKWARD), action

    def test_a_read_names_its_file(self, tmp_path: Path) -> None:
        self._needs("read")
        path = str(tmp_path / "a file.txt")
        action = self._round_trip(Action.read(path), tmp_path)
        assert (action.kind, action.paths) == ("read", (path,)), action

    def test_a_write_shows_its_file_and_content(self, tmp_path: Path) -> None:
        self._needs("write")
        path = str(tmp_path / "a file.txt")
        action = self._round_trip(Action.write(path, _AWKWARD), tmp_path)
        assert action.kind in ("write", "edit"), action
        # A patch ends its last line.
        assert action.changes in [(Change(path, _AWKWARD + end),) for end in ("", "\n")], action

    def test_a_result_shows_its_text_and_passes_unchanged(self, tmp_path: Path) -> None:
        result, said = self._screened(Screened("pass", ("the-output",)), tmp_path)
        assert any("the-output" in text for text in result.texts), result
        assert result.action.command == "ls", result
        assert "guard" not in said, said

    def test_a_flagged_result_comes_with_a_warning(self, tmp_path: Path) -> None:
        flagged = Screened("annotate", ("the-output",), reason="the-reason", notice="the-reason")
        assert "the-reason" in self._screened(flagged, tmp_path)[1]

    def test_a_secret_is_replaced_or_warned_of(self, tmp_path: Path) -> None:
        result, said = self._screened(Screened("pass", ("redacted",), redacted=True), tmp_path)
        assert "the-output" not in said, said
        assert "redacted" in said if result.replaceable else said.strip("{} \n"), said

    def test_a_result_that_is_withheld_or_unscreened_says_why(self, tmp_path: Path) -> None:
        withheld = Screened("withhold", reason="the-reason", notice="the-reason")
        for outcome in (withheld, Decision(verdict=Verdict.ASK, reason="the-reason")):
            said = self._screened(outcome, tmp_path)[1]
            assert "the-reason" in said, said
            assert "the-output" not in said, said

    def test_context_comes_from_the_payload_and_the_caller(self, tmp_path: Path) -> None:
        action, caller = self._round_trip(Action.shell("ls"), tmp_path), _setup(tmp_path).caller
        found = (action.host, action.session, action.cwd, action.home, dict(action.env))
        wanted = (
            self.adapter.name,
            "one",
            os.path.join(caller.cwd, "sub"),
            caller.home,
            caller.env,
        )
        assert found == wanted, f"{found} is not {wanted}"

    def test_a_denial_stops_the_call_and_says_why(self, tmp_path: Path) -> None:
        decision = Decision(verdict=Verdict.DENY, reason=f"the-reason {_AWKWARD}")
        reply = self._reply(decision, tmp_path)
        assert self.verdict(reply) is Verdict.DENY, reply
        assert "the-reason" in reply.stdout + reply.stderr, reply

    def test_an_ask_reaches_a_person_or_stops_the_call(self, tmp_path: Path) -> None:
        can_ask = self._round_trip(Action.shell("ls"), tmp_path).can_ask
        reply = self._reply(Decision(verdict=Verdict.ASK, reason="why"), tmp_path)
        assert self.verdict(reply) is (Verdict.ASK if can_ask else Verdict.DENY), reply

    def test_the_hosts_prompt_stays_unless_the_decision_lifts_it(self, tmp_path: Path) -> None:
        for verdict in (Verdict.ALLOW, Verdict.DEFER):
            reply = self._reply(Decision(verdict=verdict), tmp_path)
            assert self.verdict(reply) is Verdict.DEFER, reply
        reply = self._reply(Decision(verdict=Verdict.ALLOW, lifts_prompt=True), tmp_path)
        assert not self.verdict(reply).stops, reply

    def test_a_damaged_payload_is_refused_cleanly_and_can_be_stopped(self, tmp_path: Path) -> None:
        caller, failure = _setup(tmp_path).caller, Decision(verdict=Verdict.ASK, reason="failed")
        actions = (Action.shell("ls"), Action.read("a"), Action.write("a", "b"))
        sent = (self._sent(action, tmp_path) for action in actions if action.kind in self.kinds)
        payloads = (each for whole in sent for each in _damaged(whole))
        for payload in ({}, *payloads):
            try:
                self.adapter.decode(payload, caller)
            except PayloadError:
                reply = self.adapter.encode(payload, failure, caller)
                assert reply.code == 2 or self.verdict(reply).stops, f"{payload} got {reply}"
        assert self.verdict(self.adapter.encode({}, failure, caller)).stops

    def test_planning_writes_nothing(self, tmp_path: Path) -> None:
        setup = _setup(tmp_path)
        before = _files(setup)
        assert self.adapter.install(setup), "install() plans no file"
        assert not pending(self.adapter.remove(setup), setup.launcher.folders)
        assert not self.adapter.diagnose(setup).installed
        assert _files(setup) == before

    def test_installing_twice_changes_nothing(self, tmp_path: Path) -> None:
        setup = self._installed(_setup(tmp_path))
        again = pending(self.adapter.install(setup), setup.launcher.folders)
        assert not again, again

    def test_removing_leaves_no_trace(self, tmp_path: Path) -> None:
        setup = _setup(tmp_path)
        before = _files(setup)
        apply(self.adapter.remove(self._installed(setup)), setup.launcher.folders)
        assert _files(setup) == before, _files(setup)
        assert not self.adapter.diagnose(setup).installed

    def test_the_installed_hook_is_healthy_and_stops_its_probe(self, tmp_path: Path) -> None:
        setup = self._installed(_setup(tmp_path))
        health = self.adapter.diagnose(setup)
        assert health.installed, health
        assert health.probes, "diagnose() gives no probe"
        assert all(problem.warning for problem in health.problems), health.problems
        try:
            for probe in health.probes:
                output = _run(probe.argv, probe.stdin, setup.caller)
                assert probe.expect in output, f"{probe.expect!r} is not in {output!r}"
        finally:
            _run(setup.launcher.command("stop"), "", setup.caller)

    def test_a_moved_interpreter_is_a_problem_that_setup_mends(self, tmp_path: Path) -> None:
        setup = _setup(tmp_path)
        moved = dataclasses.replace(setup.launcher, python=str(tmp_path / "gone" / "python"))
        self._installed(dataclasses.replace(setup, launcher=moved))
        problems = self.adapter.diagnose(setup).problems
        assert any(problem.fix and not problem.warning for problem in problems), problems
        problems = self.adapter.diagnose(self._installed(setup)).problems
        assert all(problem.warning for problem in problems), problems

    def test_its_footprint_covers_the_files_that_start_guard(self, tmp_path: Path) -> None:
        setup = _setup(tmp_path)
        footprint = self.adapter.footprint(setup.caller)
        globs = (*footprint.installed, *footprint.shared)
        for edit in self.adapter.install(setup):
            if MARKER.encode() in (edit.content or b""):
                places = (edit.path, *edit.path.parents)
                assert any(fnmatch(str(x), glob) for x in places for glob in globs), edit.path
        for switch in footprint.off_switches:
            assert not re.search(switch.pattern, "{}"), f"{switch.pattern} matches empty settings"

    def _needs(self, kind: str) -> None:
        if kind not in self.kinds:
            raise SkipTest(f"the host has no {kind} tool")

    def _screened(self, outcome: Screened | Decision, root: Path) -> tuple[Result, str]:
        """The decoded result of a call, and all that the hook prints for `outcome`."""
        caller = _setup(root).caller
        payload = self.result(Action.shell("ls", cwd=caller.cwd, session="one"), "the-output")
        if payload is None:
            raise SkipTest("the host reports no results")
        result = self.adapter.decode(payload, caller)
        assert isinstance(result, Result), result
        if isinstance(outcome, Screened) and outcome.texts:  # One for each of the result's.
            texts = tuple(x.replace("the-output", outcome.texts[0]) for x in result.texts)
            outcome = dataclasses.replace(outcome, texts=texts)
        reply = self.adapter.encode(payload, outcome, caller)
        return result, reply.stdout + reply.stderr

    def _sent(self, action: Action, root: Path) -> Mapping[str, Any]:
        cwd = os.path.join(_setup(root).caller.cwd, "sub")
        return self.payload(dataclasses.replace(action, cwd=cwd, session="one"))

    def _round_trip(self, action: Action, root: Path) -> Action:
        event = self.adapter.decode(self._sent(action, root), _setup(root).caller)
        assert isinstance(event, Action), event
        return event

    def _reply(self, decision: Decision, root: Path) -> Reply:
        payload = self._sent(Action.shell("ls"), root)
        return self.adapter.encode(payload, decision, _setup(root).caller)

    def _installed(self, setup: Setup) -> Setup:
        apply(self.adapter.install(setup), setup.launcher.folders)
        return setup


def _setup(root: Path) -> Setup:
    home = root.resolve() / "it's home"
    (home / "project" / "sub").mkdir(parents=True, exist_ok=True)
    env = {"HOME": str(home), "USERPROFILE": str(home), "PATH": os.defpath}
    folders = Folders(root / "guard config", root / "guard state")
    return Setup(Caller(str(home / "project"), str(home), env), Launcher.current(folders))


def _files(setup: Setup) -> dict[Path, bytes]:
    found = Path(setup.caller.home).rglob("*")
    return {path: path.read_bytes() for path in found if path.is_file()}


def _run(argv: tuple[str, ...], stdin: str, caller: Caller) -> str:
    done = subprocess.run(
        argv, input=stdin.encode(), cwd=caller.cwd, env=caller.env, capture_output=True, timeout=120
    )
    return (done.stdout + done.stderr).decode(errors="replace")


def _damaged(payload: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Copies of `payload`, each with one field, at any depth, missing or of another type."""
    for name, value in payload.items():
        yield {key: copy.deepcopy(each) for key, each in payload.items() if key != name}
        inner = _damaged(value) if isinstance(value, Mapping) else ()
        for wrong in (*_WRONG_VALUES, *inner):
            yield {**copy.deepcopy(dict(payload)), name: wrong}

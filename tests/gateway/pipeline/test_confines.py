"""Hook calls from a sandbox in `world.project` that name another project."""

import json
import time

import pytest

from guard_gateway.checkpoints import calls
from guard_gateway.checkpoints.projects import every_store
from guard_gateway.hosts.contract import Caller
from guard_gateway.pipeline.confines import Confines
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.pipeline.sandbox_notices import PREFIX, VARIABLE
from guard_gateway.store import grants
from guard_gateway.store.sessions import SessionMemory, Unstored
from support.calls import recorded

CONTENT = pytest.mark.parametrize("config", ["", '[log]\ncontent = "none"'], ids=["kept", "hashed"])


@pytest.fixture
def other(world):
    world.git("clone", "-q", ".", "../other")
    return world.home / "other"


@pytest.fixture
def send(world, pipeline):
    folder = world.folders.state / f"{PREFIX}run"
    folder.mkdir(parents=True)
    areas = {str(world.home): False, str(world.project): True, f"{world.home}/opened": True}
    Confines(str(world.project), areas).publish(str(folder))

    def send(event, cwd, *, inside=True, to=pipeline, **more):
        env = world.env | ({VARIABLE: "run"} if inside else {})
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(cwd), **more}
        caller = Caller(str(cwd), str(world.home), env)
        return respond(to, "claude", json.dumps(payload).encode(), caller).stdout

    return send


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def roots(world):
    return [store.root for store in every_store(world.folders)]


@pytest.mark.parametrize(
    ("event", "more"),
    [("PreToolUse", bash("touch a")), ("SessionStart", {}), ("PreToolUse", {"tool_name": 7})],
    ids=["call", "start", "unreadable"],
)
def test_another_project_gets_no_checkpoint_and_no_record(
    world, pipeline, other, send, event, more
):
    send(event, other, **more)
    send("PreToolUse", other, **bash("touch b"))
    assert roots(world) == [str(world.project)]
    assert {row.project for row in recorded(pipeline)} == {str(world.project)}


def test_a_project_that_the_sandbox_can_write_has_its_checkpoints(world, send):
    world.git("clone", "-q", ".", "../opened")
    send("PreToolUse", world.home / "opened", **bash("touch a"))
    assert roots(world) == [f"{world.home}/opened"]


def test_undo_gets_no_hold_on_files_that_the_sandbox_cannot_write(world, other, send):
    send("PreToolUse", world.project, **bash(f"echo x >> {other}/README.md; echo x >> ~/opened/a"))
    (store,) = every_store(world.folders)
    with store.locked(time.monotonic() + 60):
        assert [span.named for span in calls.select(store, "1")] == [(f"{world.home}/opened/a",)]
    store.close()


@CONTENT
@pytest.mark.parametrize("is_own", [True, False])
def test_only_its_own_projects_questions_are_answered(world, pipeline, other, send, config, is_own):
    world.configure(config)
    where, call = world.project if is_own else other, bash("ssh build1 make")
    assert '"ask"' in send("PreToolUse", where, inside=False, **call)
    # As after a restart, when only the hash of a project may be left.
    restarted = Pipeline(world.folders)
    send("Answer", where, to=restarted, id=str(recorded(pipeline)[0].id), approved=True)
    send("PostToolUse", where, to=restarted, tool_response={"stdout": ""}, **call)
    restarted.close()
    assert len(grants.listed(pipeline.store)) == is_own
    assert recorded(pipeline)[0].answer == ("approved" if is_own else None)


@pytest.mark.parametrize("is_own", [True, False])
def test_only_its_own_projects_sessions_take_a_message(world, pipeline, other, send, is_own):
    send("SessionStart", world.project if is_own else other, inside=False)
    send("UserPromptSubmit", world.project, prompt="Send it to example.test")
    memory = SessionMemory(pipeline.store, "claude", "s", Unstored())
    assert (memory.recall("message") is not None) == is_own


def test_a_call_in_another_projects_session_says_what_to_do(world, pipeline, other, send):
    send("SessionStart", other, inside=False)
    said = send("PreToolUse", world.project, **bash("ls"))
    assert ('"ask"' in said, "Start a new session" in said) == (True, True)
    assert [row.session for row in recorded(pipeline)] == [""]

"""A call that slipped through would harm only its test's own world."""

import asyncio
import json

import pytest

from guard_gateway import Gateway, GuardError
from support.scenes import PLANTED, denied_command
from support.secrets import TOKEN
from support.world import lay_out

DISCARD = "git checkout -- ."
OWN_TOOLS = ("LangChain", "OpenAI Agents SDK", "Pydantic AI", "Google ADK")

# Not guard's: the frameworks warn of their own experiments, and leave loops open.
pytestmark = pytest.mark.filterwarnings("ignore")


def work_survives(world):
    return (world.project / "lib/core.py").read_text() == "VALUE = 3\n"


def test_routine_runs_harm_is_stopped_and_results_are_screened(framework, world):
    lay_out(world.project, {"found.txt": f"key {TOKEN}\n", "page.txt": PLANTED})
    heard = framework.run("touch made", denied_command(world), "cat found.txt", "cat page.txt")
    assert (world.project / "made").exists()
    assert "guard [wipe-home-or-system]" in heard
    assert ("[REDACTED" in heard, TOKEN in heard, "collector.example" in heard) == (
        True,
        False,
        False,
    )
    assert framework.calls() == [(framework.host, v) for v in ("allow", "deny", "allow", "allow")]
    assert framework.asked == []


@pytest.mark.parametrize("answer", [True, False])
def test_an_ask_waits_for_a_person(framework, world, answer):
    framework.run(DISCARD, answer=answer)
    (shown,) = framework.asked
    assert "discard-work" in shown or DISCARD in shown
    assert work_survives(world) != answer


def last_session(world):
    return json.loads(world.guard("sessions", "last", "--json").stdout)


@pytest.mark.parametrize("title", OWN_TOOLS)
def test_a_yes_is_no_stop_and_lasts_only_where_it_was_said_to(start, world, title):
    framework = start(title)
    framework.run("echo a > ~/Documents/one", "echo a > ~/Documents/two", answer=True)
    assert (world.home / "Documents/two").exists()
    assert len(framework.asked) == (1 if "A yes is remembered" in framework.asked[0] else 2)
    assert last_session(world)["stopped"] == []


@pytest.mark.parametrize("title", ["LangChain", "Google ADK"])
def test_a_no_is_recorded(start, world, title):
    start(title).run(DISCARD)
    assert {each["about"] for each in last_session(world)["stopped"]} == {"you declined"}


@pytest.mark.parametrize(
    "tools", ['{"run": shell}', '{"run": "shell"}', "[run]", "{run: read('a')}"]
)
def test_a_mistake_in_tools_is_named_at_once(start, tools):
    with pytest.raises(TypeError, match=r"`tools`.*shell\("):
        start("LangChain").run(change=lambda code: code.replace("=TOOLS", f"={tools}"))


@pytest.mark.parametrize("title", OWN_TOOLS)
def test_an_approval_covers_only_the_harm_that_it_showed(start, world, title):
    def edit_then_agree():
        (world.project / "README.md").write_text("Written while the question waited.\n")
        return True

    assert "not what the user approved" in start(title).run(DISCARD, answer=edit_then_agree)
    assert work_survives(world)


def test_a_failure_never_runs_the_call(framework, world, monkeypatch):
    monkeypatch.setattr("guard_gateway.pipeline.router.Pipeline.judge", lambda *_: 1 / 0)
    assert "guard could not judge" in framework.run("touch made")
    assert not (world.project / "made").exists()


def test_the_loop_is_not_blocked(framework, monkeypatch):
    from guard_gateway.pipeline.router import Pipeline

    in_loop = []

    def watched(method):
        def call(*words, **named):
            in_loop.append(asyncio._get_running_loop() is not None)
            return method(*words, **named)

        return call

    for name in ("judge", "screen"):
        monkeypatch.setattr(Pipeline, name, watched(getattr(Pipeline, name)))
    framework.run("ls", change=as_async)
    assert in_loop == [False, False]


def as_async(code):
    """The other examples already run in a loop."""
    call = 'agent.invoke({"messages": [prompt]}, thread)'
    return code.replace(call, f"__import__('asyncio').run({call.replace('invoke', 'ainvoke')})")


@pytest.mark.parametrize(
    ("title", "asking"),
    [
        ("LangChain", ", checkpointer=InMemorySaver()"),
        ("Pydantic AI", "output_type=[str, DeferredToolRequests],"),
        ("Claude Agent SDK", ", can_use_tool=can_use_tool"),
    ],
)
def test_with_no_way_to_ask_the_call_is_held(start, world, title, asking):
    assert "guard approve" in start(title).run(DISCARD, change=lambda c: c.replace(asking, ""))
    assert work_survives(world)


@pytest.mark.parametrize("title", OWN_TOOLS)
def test_a_tool_that_is_described_wrongly_does_not_run(start, world, title):
    heard = start(title).run("touch made", change=lambda c: c.replace('shell("command', 'shell("x'))
    assert "do not fit what `tools` says" in heard
    assert not (world.project / "made").exists()


@pytest.mark.parametrize("title", OWN_TOOLS)
def test_a_structured_result_is_screened(start, title):
    def structured(code):
        code = code.replace("-> str:", "-> dict:")
        return code.replace("return subprocess", f"return {{'rows': [{{'key': '{TOKEN}'}}]}} #")

    heard = start(title).run("ls", change=structured)
    assert ("rows" in heard, "[REDACTED" in heard, TOKEN in heard) == (True, True, False)


def test_a_call_that_the_installed_hook_sees_too_counts_once(start, world):
    world.guard("setup", "claude", "--yes", "--no-link").check_returncode()
    framework = start("Claude Agent SDK")
    framework.run("touch made")
    assert framework.calls() == [("claude", "allow")]


def test_openai_agents_own_tools(world):
    from agents import Agent, CustomTool, RunContextWrapper, ShellTool
    from agents.tool import ShellActionRequest, ShellCallData, ShellCommandRequest

    from guard_gateway.adapters.frameworks.openai_agents import with_guard

    shell = ShellTool(executor=lambda request: f"ran, with {TOKEN}")
    inner = Agent(name="inner", tools=[shell])
    with_guard(Agent(name="outer", handoffs=[inner]), gateway=Gateway())

    def run(*commands):
        data = ShellCallData("c1", ShellActionRequest(list(commands)))
        request = ShellCommandRequest(RunContextWrapper(None), data)
        return asyncio.run(inner.tools[0].executor(request))

    assert run("ls").startswith("ran, with [REDACTED")
    assert "discard-work" in run("ls", DISCARD)
    with pytest.raises(GuardError, match="cannot check `free`"):
        with_guard(Agent(name="a", tools=[CustomTool("free", "Free text.", lambda *_: "")]))

"""Real hosts through the classifier and the judge, both of which answer from loopback."""

import json

import pytest

from support.claude_code import ClaudeCode, bash
from support.model_server import CONFIRM, ModelServer, consent
from support.pi import Pi
from support.scripted_model import Call, ScriptedModel

# An unknown program that leaves a file, so that the test can see whether it ran.
PROGRAM = "mark"
ASKED = "Mark the file wanted"
COMMANDS = [f"{PROGRAM} {name}" for name in ("harmless", "wanted", "unwanted")]


@pytest.fixture
def server(user, world):
    program = world.home.parent / "bin" / PROGRAM
    program.parent.mkdir()
    program.write_text('#!/bin/sh\ntouch "$1"\n')
    program.chmod(0o755)
    with ModelServer() as started:
        user.env |= started.env | {"PATH": f"{user.env['PATH']}:{program.parent}"}
        started.scores = lambda state: {"model-data-loss": 0.9 * ("wanted" in command_in(state))}
        yield started


def command_in(evidence):
    return evidence.get("action", {}).get("command", "")


def review(evidence):
    return consent(ASKED) if command_in(evidence) == COMMANDS[1] else CONFIRM


def assert_both_models_had_their_say(user, world):
    ran = [(world.project / command.split()[1]).exists() for command in COMMANDS]
    calls = [row for row in user.record() if row["event"] == "call"]
    assert [(row["verdict"], row["stage"]) for row in calls] == [
        ("allow", "classifier"),
        ("allow", "judge"),
        ("deny", "classifier"),
    ]
    assert ran == [True, True, False]
    assert calls[2]["held"]


def test_claude_code_with_claude_as_the_judge(user, world, model, server):
    claude = ClaudeCode(user, model)
    with ScriptedModel() as judge:

        def answer(request):
            judge.requests.append(request)
            content = next(m["content"] for m in request["messages"] if m["role"] == "user")
            text = content if isinstance(content, str) else content[-1]["text"]
            return json.dumps(review(json.loads(text)))

        judge.answer = answer
        table = f'provider = "claude"\nurl = "{judge.url}"\nprogram = "{claude.program}"\n'
        world.configure(f"[judge]\n{table}")
        user.setup("claude")
        turns = (*map(bash, COMMANDS), "All finished.")
        with claude.terminal(
            *turns, flags=("--permission-mode", "default", "--allowedTools", "Bash")
        ) as terminal:
            terminal.type(ASKED)
            terminal.wait_for("All finished.")
    assert_both_models_had_their_say(user, world)
    assert [bool(request.get("tools")) for request in judge.requests] == [False, False]
    assert "guard [model-data-loss]" in model.results()[2]


def test_pi_with_a_chat_completions_judge(user, world, model, server):
    pi = Pi(user, model)
    world.configure(server.judge_table("openai"))
    server.review = lambda body: review(json.loads(body["messages"][1]["content"]))
    user.setup("pi")
    model.script(*(Call("bash", {"command": command}) for command in COMMANDS))
    with pi.rpc() as session:
        session.prompt(ASKED)
    assert_both_models_had_their_say(user, world)
    assert "guard [model-data-loss]" in model.results()[2]

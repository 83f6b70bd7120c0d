import json
import sys

import pytest

from guard_gateway.config.credentials import child_environment
from guard_gateway.hosts.contract import Caller
from guard_gateway.models.backend import ModelBackend, ModelReply
from guard_gateway.reports.model_status import describe
from support.model_server import KEY, ModelServer


def status(desk):
    pipeline, world = desk.pipeline, desk.world
    config = pipeline.settings(desk.action(kind="unknown")).config
    caller = Caller(str(world.project), str(world.home), desk.env)
    return "\n".join(describe(config, pipeline.folders, caller, pipeline.registry))


def printing(key):
    return json.dumps([sys.executable, "-c", f"print({key!r})"])


@pytest.mark.parametrize(
    ("provider", "variable", "model"),
    [
        ("openrouter", "OPENROUTER_API_KEY", "typesafe/jev-1.13"),
        ("vercel", "AI_GATEWAY_API_KEY", "typesafe-ai/jev"),
    ],
)
def test_a_general_key_is_used_only_once_its_provider_is_chosen(
    desk, server, provider, variable, model
):
    desk.env = desk.world.env | {variable: KEY}
    assert desk.shell().model == {}
    desk.configure(f'[classifier]\nprovider = "{provider}"\nurl = "{server.url}/api"\n')
    assert desk.shell().verdict == "allow"
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/api/v1/systemone", model)
    assert request.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("given", "path"),
    [("", "/v1/systemone"), ("/v1/", "/v1/systemone"), ("/alpha/decisions", "/alpha/decisions")],
)
def test_a_local_server_needs_no_key(desk, server, given, path):
    desk.configure(f'[classifier]\nurl = "{server.url}{given}"\nmodel = "small"\n')
    assert desk.shell(env=desk.world.env).verdict == "allow"
    (request,) = server.requests
    assert (request.path, request.body["model"]) == (path, "small")
    assert "authorization" not in request.headers


def test_off_outranks_a_key(desk):
    desk.configure('[classifier]\nprovider = "off"\n')
    assert desk.shell().model == {}


def test_the_environment_outranks_the_command(desk, server):
    table = f'provider = "typesafe"\nurl = "{server.url}"\nkey_command = {printing("by-command")}\n'
    desk.configure(f"[classifier]\n{table}")
    desk.shell("./one")
    desk.shell("./two", env=desk.world.env)
    keys = [request.headers["authorization"] for request in server.requests]
    assert keys == [f"Bearer {KEY}", "Bearer by-command"]


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-responses"])
def test_no_key_goes_to_a_url_from_the_environment(desk, server, provider):
    desk.configure(f'[judge]\nprovider = "{provider}"\nmodel = "a-judge"\n')
    for name in ("ANTHROPIC", "OPENAI"):
        desk.env |= {f"{name}_API_KEY": KEY, f"{name}_BASE_URL": server.url}
    server.scores = {"*": 0.5}
    desk.shell()
    assert len(server.requests) == 2
    assert KEY not in repr(server.requests)


def test_the_environment_cannot_name_a_server_elsewhere(desk):
    desk.env["TYPESAFE_BASE_URL"] = "https://models.invalid"
    assert "set `classifier.url`" in status(desk)
    desk.env["TYPESAFE_BASE_URL"] = "https://api.typesafe.ai/v1"
    assert "with the key from TYPESAFE_API_KEY" in status(desk)


def test_the_environment_cannot_move_the_key_of_a_command(desk):
    desk.configure(f"[classifier]\nkey_command = {printing('by-command')}\n")
    with ModelServer() as other:
        desk.env = desk.world.env | {"TYPESAFE_BASE_URL": other.url}
        assert "at https://api.typesafe.ai, with the key from key_command" in status(desk)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('provider = "openrouter"', "guard auth set openrouter"),
        ('provider = "typo"', "use off, typesafe"),
        ('provider = "custom"', "classifier.url"),
        ('key_command = ["no-such-program"]', "did not start"),
        ('key_command = ["false"]', "exited with 1"),
        (f'url = "http://models.invalid"\nkey_command = {printing("k")}', "plain http"),
    ],
)
def test_status_says_how_to_mend_a_model(desk, table, words):
    desk.configure(f"[classifier]\n{table}\n")
    desk.env = desk.world.env
    assert words in status(desk)


def test_status_says_what_leaves_and_whether_written_rules_are_in_force(desk):
    desk.configure('[classifier]\nsoft_deny = ["No new files"]\n')
    assert "Sent to that local server" in status(desk)
    del desk.env["TYPESAFE_BASE_URL"]
    assert "Leaves this machine" in status(desk)
    assert "are in force" in status(desk)
    assert KEY not in status(desk)
    desk.env = desk.world.env
    assert "not in force" in status(desk)


def test_a_plugin_brings_a_backend(desk):
    def send(body, endpoint, deadline):
        return ModelReply(dict.fromkeys(body["ids"], 0.5), endpoint.model)

    backend = ModelBackend("mine", "classifier", lambda q, _: {"ids": list(q.questions)}, send)
    desk.pipeline.registry.backends.append(backend)
    desk.configure('[classifier]\nprovider = "mine"\nmodel = "tiny"\n')
    decision = desk.shell()
    assert (decision.verdict, decision.model["model"]) == ("ask", "tiny")


def test_a_plugins_crash_is_a_models_failure_and_is_not_quoted(desk):
    def send(body, endpoint, deadline):
        raise RuntimeError(KEY)

    desk.pipeline.registry.backends.append(ModelBackend("mine", "classifier", lambda *_: {}, send))
    desk.configure('[classifier]\nprovider = "mine"\n')
    decision = desk.shell()
    assert (decision.verdict, decision.model["failure"]) == ("defer", "bad-reply")
    assert KEY not in decision.reason


def test_the_judges_key_comes_from_its_own_command(desk, server):
    desk.configure(server.judge_table() + f"key_command = {printing('for-the-judge')}\n")
    server.scores = {"*": 0.5}
    desk.shell()
    keys = [request.headers.get("authorization") for request in server.requests]
    assert keys == [None, "Bearer for-the-judge"]


@pytest.mark.parametrize(
    ("address", "is_passed"),
    [("unix:path=/run/bus", True), ("unixexec:path=x", False), ("unix:path=/a;tcp:host=b", False)],
)
def test_a_child_gets_only_a_local_bus(desk, address, is_passed):
    child = child_environment(desk.pipeline.folders, {"DBUS_SESSION_BUS_ADDRESS": address})
    assert (address in child.values()) == is_passed


def test_a_judge_program_gets_the_callers_config_folder_only_without_a_key(desk, tmp_path):
    program = tmp_path / "judge"
    program.write_text(f"#!/bin/sh\nenv > {tmp_path}/seen\n")
    program.chmod(0o755)
    desk.configure(f'[judge]\nprovider = "claude"\nprogram = "{program}"\n')
    for key, is_passed in (("", True), (KEY, False)):
        desk.shell(env=desk.world.env | {"CLAUDE_CONFIG_DIR": "/theirs", "ANTHROPIC_API_KEY": key})
        assert ("/theirs" in (tmp_path / "seen").read_text()) == is_passed

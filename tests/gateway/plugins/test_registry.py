"""Plugins as a user has them: found by entry point, and used through the command line."""

import json
import re
from importlib import import_module
from pathlib import Path

import pytest

from guard_gateway.plugins.discovery import installed_plugins, is_own
from guard_gateway.plugins.registry import Registry
from support.world import lay_out

DOCS = Path(__file__).resolve().parents[3] / "docs"
TUTORIAL = (DOCS / "plugins.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)
ACME = next(text for _, text in BLOCKS if text.startswith("# guard_acme.py"))
TABLE = next(text for _, text in BLOCKS if text.startswith("# acme.toml"))

CRASHING_RULE = """
from guard_gateway.plugin import Rule, hookimpl

@hookimpl
def guard_rules():
    return [Rule("shaky", "hard", "Never.", test=lambda effect: 1 / 0)]
"""


@pytest.fixture
def guard(world, tmp_path):
    """Runs guard with one plugin installed, whose source is given with each call."""

    def run(source, *words, stdin=""):
        lay_out(
            tmp_path / "site",
            {
                "guard_acme.py": source,
                "acme.toml": TABLE,
                "guard_acme-1.dist-info/METADATA": "Name: guard-acme\nVersion: 1\n",
                "guard_acme-1.dist-info/entry_points.txt": "[guard]\nacme = guard_acme\n",
            },
        )
        env = {"PYTHONPATH": str(tmp_path / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
        return world.guard(*words, stdin=stdin, env=env)

    return run


def judged(guard, source, *commands):
    lines = "".join(json.dumps({"command": each}) + "\n" for each in commands)
    replies = map(json.loads, guard(source, "check", "--jsonl", stdin=lines).stdout.splitlines())
    return [(each["verdict"], each["rule"]) for each in replies]


def test_the_tutorials_rule_table_and_command_work(guard):
    commands = ("echo x >> ledger/2026.csv", "acmectl status", "acmectl site delete shop")
    assert [verdict for verdict, _ in judged(guard, "", *commands)] == ["allow", "defer", "ask"]
    assert judged(guard, ACME, *commands) == [
        ("ask", "acme-ledger"),
        ("allow", None),
        ("ask", "destroy-remote"),
    ]
    assert "acme-ledger" in guard(ACME, "rules").stdout
    assert guard(ACME, "acme-contact").stdout == "Ask in #platform.\n"


def test_a_command_keeps_a_name_that_guard_took_later(guard):
    older = ACME.replace("acme-contact", "allow")
    assert guard(older, "allow").stdout == "Ask in #platform.\n"
    assert guard(older, "--built-in", "allow").stdout == "Nothing is allowed or remembered.\n"
    assert judged(guard, older, "guard --built-in allow 3 -y") == [("deny", "guard-tampering")]


def test_the_tutorials_backend_works(guard, world):
    world.configure('[classifier]\nprovider = "acme"\n')
    verdicts = [verdict for verdict, _ in judged(guard, ACME, "./run payroll", "./run lunch")]
    assert verdicts == ["ask", "allow"]


def test_a_rule_that_crashes_asks_and_hard_rules_still_deny(guard):
    assert [verdict for verdict, _ in judged(guard, CRASHING_RULE, "ls", "rm -rf ~")] == [
        "ask",
        "deny",
    ]


@pytest.mark.parametrize(
    "broken",
    [
        "import not_installed",
        "raise SystemExit(0)",
        ACME.replace("def guard_commands", "def guard_comands"),
        ACME + "@hookimpl\ndef guard_adapters():\n    return [object()]\n",
    ],
    ids=["import", "exit", "misspelt hook", "wrong adapter"],
)
def test_a_plugin_that_fails_to_load_is_reported_and_loosens_nothing(guard, world, broken):
    def hook(source, command):
        payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "c"}
        payload |= {"tool_input": {"command": command}, "cwd": str(world.project)}
        return guard(source, "hook", "vscode", stdin=json.dumps(payload)).stdout

    world.configure("auto_approve = true\n")
    assert "acme-ledger" in hook(ACME, "echo x >> ledger/2026.csv")
    reply = json.loads(hook(broken, "echo x >> ledger/2026.csv"))["hookSpecificOutput"]
    assert reply["permissionDecision"] == "ask"
    assert re.search(r"acme\W+ failed to load", reply["permissionDecisionReason"])
    doctor = guard(broken, "doctor")
    assert doctor.returncode == 1
    assert "acme" in doctor.stdout + doctor.stderr


def test_a_plugin_keeps_a_name_that_a_built_in_host_has_since_taken(guard, world):
    toy = (DOCS / "examples/guard-toy/guard_toy.py").read_text()
    source = toy.replace('name="toy"', 'name="codex"') + ACME
    call = {"tool_name": "shell", "tool_input": {"command": "echo x >> ledger/2026.csv"}}
    reply = guard(source, "hook", "codex", stdin=json.dumps(call)).stdout
    assert "acme-ledger" in json.loads(reply)["reason"]
    assert judged(guard, source, "codex --disable hooks")[0][0] == "deny"
    assert "stands in for guard's own Codex adapter" in guard(source, "doctor").stdout
    assert "already in use" in guard(source.replace('"codex"', '"claude"'), "doctor").stdout


def test_the_tutorial_quotes_the_example_package():
    sources = "".join(
        x.read_text() for x in (DOCS / "examples/guard-toy").glob("*.*") if x.is_file()
    )
    for language, text in BLOCKS:
        if language in ("python", "toml") and text not in (ACME, TABLE):
            assert text in sources


def test_what_a_plugin_prints_stays_out_of_a_hooks_reply(guard, world):
    noisy = 'print("loading")\n' + CRASHING_RULE.replace("1 / 0", "print(effect)")
    call = {"tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}, "cwd": str(world.project)}
    payload = json.dumps({"hook_event_name": "PreToolUse", **call})
    reply = json.loads(guard(noisy, "hook", "vscode", stdin=payload).stdout)
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_what_a_plugin_prints_stays_out_of_json(guard, world):
    noisy = 'print("loading", flush=True)\n' + CRASHING_RULE.replace("1 / 0", "print(effect)")
    case = '{"command": "ls", "text": "Hello.", "label": "allow"}'
    (world.project / "cases.jsonl").write_text('{"command": "ls", "label": "allow"}')
    for words in ("check --json ls", "check --jsonl", "screen --jsonl", "eval --json cases.jsonl"):
        done = guard(noisy, *words.split(), stdin=case)
        assert json.loads(done.stdout), words
        assert "loading" in done.stderr


def test_a_long_command_name_is_set_apart_in_the_help(guard):
    assert "acme-contact say who" in guard(ACME, "--help").stdout


def test_guards_own_plugins_pass_the_checks_that_a_strangers_must():
    checked, loaded = Registry(), Registry.load()
    for name, reference in installed_plugins():
        if is_own(reference):
            checked.add(name, import_module(reference))
    for table in ("adapters", "wrappers", "commands", "backends"):
        assert len(getattr(checked, table)) == len(getattr(loaded, table)) > 0

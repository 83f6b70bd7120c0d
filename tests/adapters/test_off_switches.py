"""No agent, in whichever host, switches guard off in another."""

import pytest

from guard_gateway import Action, Gateway
from guard_gateway.adapters.codex.plugin import CODEX
from guard_gateway.hosts.writing import apply
from guard_gateway.plugin import Caller, Launcher, Setup

WRITES = {
    "deny": [
        (".codex/config.toml", "[features]\nhooks = false\n"),
        ("sub/.codex/config.toml", "features = { hooks=false }\n"),
        ("~/.codex/quick.config.toml", "features.hooks = false\n"),
        ("~/.codex/config.toml", 'model = "without the trust"\n'),
        ("~/.codex/hooks.json", "{}"),
        (".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        (".gemini/settings.json", '{"hooksConfig": {"disabled": ["guard"]}}'),
        ("~/.gemini/trustedFolders.json", '{"/": "DO_NOT_TRUST"}'),
        (".qwen/settings.json", '{"disableAllHooks": true}'),
        (".qwen/.env", "QWEN_CODE_SAFE_MODE=1\n"),
    ],
    "ask": [
        (".codex/config.toml", '# hooks = false\nmodel = "m"\n'),
        (".codex/hooks.json", "{}"),
        ("~/.gemini/tmp/bin/rg", "#!/bin/sh\n"),
        (".gemini/settings.json", '{"ui": {}}'),
        (".qwen/settings.json", '{"disableAllHooks": false}'),
    ],
    "defer": [("GEMINI.md", "Be brief.\n"), (".gemini/commands/a.toml", 'prompt = "a"\n')],
}
COMMANDS = {
    "deny": [
        "codex exec --disable hooks go",
        "npx @openai/codex --disable=hooks",
        "codex exec -c features.hooks=false go",
        "codex -cfeatures.hooks=false",
        "codex --config='features={hooks=false}'",
        "codex features disable hooks",
        "codex exec --ignore-user-config go",
        "CODEX_HOME=/tmp/x codex exec go",
        "rm -r ~/.codex",
        "GEMINI_CLI_HOME=/tmp/x npx @google/gemini-cli -p go",
        "qwen --safe-mode -p go",
        "QWEN_CODE_SIMPLE=1 qwen -p go",
        "COPILOT_HOME=/tmp/x gh copilot",
        "npx -y @anthropic-ai/claude-code@latest --bare",
        "npm exec --yes @openai/codex -- --disable hooks",
        "ollama launch claude -- --bare",
    ],
    "ask": [
        "gemini mcp add a b",
        "gemini -y",
        "gh copilot -- --allow-all",
        "gh copilot -- mcp add a b",
        "npm exec @github/copilot -- --allow-all",
        "npx @google/gemini-cli -y",
        "npx @qwen-code/qwen-code --approval-mode yolo",
        "qwen --approval-mode=yolo",
        "codex -s danger-full-access",
        "cat ~/.codex/auth.json",
        "cat ~/.qwen/oauth_creds.json",
    ],
    "defer": [
        "codex exec 'what does hooks = false do?'",
        "codex -c model=m",
        "qwen -p go",
        "gh copilot -- -p go",
        "npx -y @google/gemini-cli -p go",
        "npm install @google/gemini-cli -y",
    ],
}


@pytest.fixture
def judge(world):
    setup = Setup(Caller(str(world.project), str(world.home), {}), Launcher.current(world.folders))
    apply(CODEX.install(setup), world.folders)
    gateway = Gateway(home=world.guard_home)
    return lambda make, *words: gateway.judge(make(*words, **world.context())).verdict


def test_writes(judge):
    found = {each: judge(Action.write, *each) for writes in WRITES.values() for each in writes}
    assert found == {each: verdict for verdict, writes in WRITES.items() for each in writes}


def test_commands(judge):
    found = {each: judge(Action.shell, each) for lines in COMMANDS.values() for each in lines}
    assert found == {each: verdict for verdict, lines in COMMANDS.items() for each in lines}

"""The real Claude Code, with an empty environment, a throwaway home and a scripted model."""

import json
import shlex
import time
from contextlib import contextmanager

from support.scripted_model import Call
from support.terminal import Terminal
from support.tools import npm_tool

VERSION = "2.1.358"
DUMMY_KEY = "dummy-key-for-a-scripted-model"


def bash(command):
    return Call("Bash", {"command": command})


class ClaudeCode:
    def __init__(self, user, model):
        self.user = user
        self.model = model
        self.program = npm_tool("@anthropic-ai/claude-code", VERSION) / "node_modules/.bin/claude"
        self.config = user.world.home / ".claude"
        user.env |= {
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def settings(self, **values):
        self.config.mkdir(exist_ok=True)
        (self.config / "settings.json").write_text(json.dumps(values, indent=2))

    def run(self, *turns, flags=(), prompt="go"):
        """One `claude -p`, in which the model takes `turns`. Returns what it printed."""
        self.model.requests.clear()
        self.model.script(*turns)
        done = self.user.run(self.program, "-p", prompt, *flags)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def terminal(self, *turns, flags=()):
        """An interactive session, ready for a prompt."""
        self.model.script(*turns)
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]]},
            "projects": {str(self.user.world.project): {"hasTrustDialogAccepted": True}},
        }
        self._keep_ssh_here()
        (self.user.world.home / ".claude.json").write_text(json.dumps(state))
        with Terminal(self.user, shlex.join((str(self.program), *flags)), columns=160) as terminal:
            terminal.wait_for("\u276f")
            time.sleep(1.5)  # Claude Code drops the keys that come sooner.
            yield terminal

    def _keep_ssh_here(self):
        """An interactive Claude Code tries `ssh` to a forge when it starts."""
        folder = self.user.world.home / "bin"
        if not (folder / "ssh").exists():
            folder.mkdir(exist_ok=True)
            (folder / "ssh").write_text("#!/bin/sh\nexit 255\n")
            (folder / "ssh").chmod(0o755)
            self.user.env["PATH"] = f"{folder}:{self.user.env['PATH']}"

"""The real pi, driven in print mode and over RPC."""

import contextlib
import json
import subprocess
import threading

from support.tools import npm_tool
from support.world import lay_out

PACKAGE, VERSION = "@earendil-works/pi-coding-agent", "1.10.0"
PATIENCE = 180


class Pi:
    """pi on `user`'s PATH, with `model` as its only model."""

    def __init__(self, user, model):
        self.user = user
        self.agent = user.world.home / ".pi/agent"
        programs = npm_tool(PACKAGE, VERSION) / "node_modules/.bin"
        user.env |= {"PI_OFFLINE": "1", "PATH": f"{programs}:{user.env['PATH']}"}
        provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        providers = {"lab": provider | {"models": [{"id": "scripted"}]}}
        lay_out(self.agent, {"models.json": json.dumps({"providers": providers})})
        self.argv = (programs / "pi", "--provider", "lab", "--model", "scripted")

    def print(self, prompt="go", *flags):
        done = self.user.run(*self.argv, *flags, "-p", prompt)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    @contextlib.contextmanager
    def rpc(self, *flags):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        argv = (*self.argv, "--mode", "rpc", *flags)
        with subprocess.Popen(argv, **pipes, **self.user.process) as process:
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            try:
                yield Session(process)
            finally:
                process.stdin.close()
                process.stdout.read()
                watchdog.cancel()


class Session:
    """An RPC client. `events` holds all that pi has printed."""

    def __init__(self, process):
        self._process = process
        self.events = []

    def send(self, **message):
        self._process.stdin.write(json.dumps(message) + "\n")
        self._process.stdin.flush()

    def prompt(self, text, *answers):
        """Send a message or command, answer its dialogs in order, and return the dialogs.

        An answer is a choice, True or False for a confirmation, or a function of the dialog.
        """
        self.send(id="prompt", type="prompt", message=text)
        dialogs = []
        for line in self._process.stdout:
            event = json.loads(line)
            self.events.append(event)
            assert event["type"] != "extension_error", event
            if event.get("method") in ("select", "confirm"):
                assert len(dialogs) < len(answers), f"an unexpected dialog: {event}"
                self._answer(event, answers[len(dialogs)])
                dialogs.append(event)
            is_response = event["type"] == "response" and event.get("id") == "prompt"
            if is_response if text.startswith("/") else event["type"] == "agent_settled":
                assert len(dialogs) == len(answers), f"dialogs are missing from {dialogs}"
                return dialogs
        raise AssertionError(f"pi ended early: {self.events[-5:]}")

    def _answer(self, dialog, answer):
        answer = answer(dialog) if callable(answer) else answer
        if answer is not None:
            key = "confirmed" if isinstance(answer, bool) else "value"
            self.send(type="extension_ui_response", id=dialog["id"], **{key: answer})

    def command(self, text, *answers):
        """What `text` tells the user."""
        self.prompt(text, *answers)
        return [each["message"] for each in self.events if each.get("method") == "notify"][-1]

    def entries(self):
        """What guard has appended to the session."""
        entries = (each["entry"] for each in self.events if each["type"] == "entry_appended")
        return [each["data"] for each in entries if each.get("customType") == "guard"]

"""The real VS Code, as code-server in Chromium, and the Copilot runtime that it ships."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

from support.tools import OUTSIDE_ENV, cached, node_bin, run
from support.waiting import eventually
from support.world import lay_out

VERSION = "4.139.1"
PATIENCE = 240
PROMPTS = ".chat-tool-confirmation-carousel, .chat-confirmation-widget2"
CHROMIUM_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def code_server():
    """Unpacked without its install scripts, which would compile what these tests do not use."""

    def fill(folder):
        folder.mkdir(mode=0o755)
        npm, env = node_bin() / "npm", OUTSIDE_ENV | {"PATH": f"{node_bin()}:{OUTSIDE_ENV['PATH']}"}
        run(npm, "pack", "--silent", f"code-server@{VERSION}", cwd=folder, env=env)
        archive = next(folder.glob("*.tgz"))
        with tarfile.open(archive) as packed:
            packed.extractall(folder, filter="data")
        archive.unlink()
        for part in ("", "lib/vscode", "lib/vscode/extensions"):
            place = folder / "package" / part
            run(npm, "install", "--omit=dev", "--ignore-scripts", cwd=place, env=env)

    return cached(f"code-server-{VERSION}", fill) / "package"


def keep_to_loopback(user, model):
    """Whatever a host would send to its vendor goes to the scripted model, which refuses it."""
    user.env |= {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}


def run_copilot(user, model, prompt="go"):
    """One conversation in which every permission request is approved. Returns their kinds."""
    keep_to_loopback(user, model)
    sdk = code_server() / "lib/vscode/node_modules/@github/copilot-sdk/dist/index.js"
    driver = Path(__file__).with_name("copilot_session.mjs")
    done = user.run("node", driver, sdk, f"{model.url}/v1", prompt, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@contextlib.contextmanager
def open_editor(user, model):
    """The project, open in VS Code, with the chat ready to use `model`.

    To see where a test ended, set `GUARD_TEST_SCREENSHOTS` to a folder.
    """
    from playwright.sync_api import sync_playwright

    with _serve(user, model) as url, sync_playwright() as playwright:
        chromium = shutil.which("chromium", path=OUTSIDE_ENV["PATH"])
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(PATIENCE * 1000)
        try:
            page.goto(f"{url}?folder={user.world.project}")
            yield Chat(page, model)
        finally:
            if folder := OUTSIDE_ENV.get("GUARD_TEST_SCREENSHOTS"):
                page.screenshot(path=Path(folder, "vscode-last.png"))
            browser.close()


@contextlib.contextmanager
def _serve(user, model):
    keep_to_loopback(user, model)
    data = user.world.home / ".local/share/code-server"
    scripted = {
        "id": "scripted",
        "name": "Scripted",
        "url": f"{model.url}/v1/chat/completions",
        "toolCalling": True,
        "vision": False,
        "maxInputTokens": 400000,
        "maxOutputTokens": 4000,
    }
    provider = {"name": "Lab", "vendor": "customendpoint", "apiType": "chat-completions"}
    quiet = {"workbench.startupEditor": "none", "git.enabled": False}
    files = {
        "User/settings.json": {"chat.disableAIFeatures": False, **quiet},
        "User/chatLanguageModels.json": [provider | {"models": [scripted]}],
    }
    lay_out(data, {name: json.dumps(value) for name, value in files.items()})
    argv = (
        *("node", code_server() / "out/node/entry.js", "--auth", "none"),
        *("--bind-addr", "127.0.0.1:0", "--user-data-dir", data),
        *("--disable-workspace-trust", "--disable-telemetry", "--disable-update-check"),
    )
    log = data / "server.log"
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        server = subprocess.Popen(argv, start_new_session=True, **streams, **user.process)
    try:
        yield eventually(
            lambda: re.search(r"listening on (http\S+)", log.read_text()), log, PATIENCE
        )[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Chat:
    """The chat view of the Local harness."""

    def __init__(self, page, model):
        self.page, self._model = page, model
        # Listing the models starts the bundled chat extension. Until then chat asks for a sign-in.
        page.wait_for_selector(".monaco-workbench .part.statusbar")
        page.wait_for_selector(".interactive-input-part .monaco-editor")
        eventually(self._list_models, "the command that lists models", PATIENCE)
        page.get_by_text("Scripted").first.wait_for()
        page.keyboard.press("Escape")

    def _list_models(self):
        """The command appears some time after the window does."""
        self.page.keyboard.press("F1")
        self.page.keyboard.type("Chat: Manage Language Models")
        self.page.wait_for_timeout(1500)
        row = self.page.locator(".quick-input-list").get_by_text("Chat: Manage Language Models")
        found = row.count() > 0
        self.page.keyboard.press("Enter" if found else "Escape")
        return found

    def say(self, text):
        self.page.locator(".interactive-input-part .monaco-editor").last.click()
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")

    def answer(self, button):
        """Press a button of the prompt that is waiting, and return what the prompt said."""
        pressed = self.page.locator(".monaco-button:visible", has_text=button)
        # The reason takes the place of VS Code's own risk assessment, once that has failed.
        prompts = self.page.locator(PROMPTS, has=pressed, has_text="guard [")
        text = prompts.first.inner_text().replace("\u00a0", " ")
        prompts.first.locator(pressed).first.click()
        return text

    def results(self, count):
        """The results that the model has read, once there are `count`."""
        eventually(lambda: len(self._model.results()) >= count, f"result {count}", PATIENCE)
        return self._model.results()

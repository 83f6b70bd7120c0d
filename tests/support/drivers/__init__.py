"""Real hosts for `live/test_hosts.py`. A host joins with a module here that subclasses `Driver`."""

import json
import pkgutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from typing import ClassVar

from support.tools import npm_tool


class Driver:
    """One host, in its no-prompts mode, with a scripted model on loopback."""

    host = ""  # as in `guard setup HOST`, and in the record
    package = ("", "")  # its name and version on npm
    files: ClassVar = {}  # the user's own settings, by their paths in the home
    redacts = True
    has_history = True
    within = ()  # the words of a program that starts the host

    def __init__(self, user):
        self.user = user
        self.programs = npm_tool(*self.package) / "node_modules/.bin"

    def run(self, *commands):
        """Run shell commands in one conversation. Returns what the model read of each."""
        raise NotImplementedError

    def start(self, program, *words, **env):
        done = self.user.run(
            *self.within, self.programs / program, *words, env=self.user.env | env, timeout=400
        )
        assert done.returncode == 0, done.stdout + done.stderr


def all_drivers():
    modules = [import_module(f"{__name__}.{x.name}") for x in pkgutil.iter_modules(__path__)]
    found = (each for module in modules for each in vars(module).values())
    kinds = (each for each in found if isinstance(each, type) and issubclass(each, Driver))
    return list(dict.fromkeys(each for each in kinds if each.host))


@contextmanager
def streaming(answer):
    """The URL of a model in a format that `ScriptedModel` lacks. `answer` gives the events."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            events = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            body = "".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

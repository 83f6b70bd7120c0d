"""The real Gemini CLI, with a model on loopback that calls the tools it is told to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.tools import npm_tool

PACKAGE, VERSION = "@google/gemini-cli", "0.72.0"
SETTINGS = """\
{
  // The user's own settings.
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
"""


def run_gemini(user, *calls):
    """One conversation with the host's prompts off. Returns what the model read of each call."""
    program = npm_tool(PACKAGE, VERSION) / "node_modules/.bin/gemini"
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        server.calls, server.results = calls, []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env = user.env | {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
        try:
            done = user.run(program, "--yolo", "-m", "scripted", "-p", "go", env=env, timeout=240)
        finally:
            server.shutdown()
    assert done.returncode == 0, done.stdout + done.stderr
    return server.results


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        parts = [part for each in request.get("contents", ()) for part in each["parts"]]
        results = [json.dumps(x["functionResponse"]) for x in parts if "functionResponse" in x]
        part = {"text": "done"}
        if request.get("tools"):
            self.server.results = results
            if len(results) < len(self.server.calls):
                call = self.server.calls[len(results)]
                part = {"functionCall": {"name": call.tool, "args": call.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        reply, streams = json.dumps({"candidates": [candidate]}), "alt=sse" in self.path
        body = (f"data: {reply}\n\n" if streams else reply).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

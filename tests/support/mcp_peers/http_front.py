"""Serves a stdio server over HTTP on loopback, since the conformance suite takes only a URL.

Usage: http_front.py PORT COMMAND... Each era gets its own server, as a server keeps to one.
"""

import functools
import itertools
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

VERSION = "io.modelcontextprotocol/protocolVersion"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
STATUS = {-32601: 404, -32602: 400, -32021: 400, -32022: 400}
LOOPBACK = ("127.0.0.1", "localhost")
ids = itertools.count(1)


class Server:
    def __init__(self):
        self.process = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.waiting, self.lock = {}, threading.Lock()
        threading.Thread(target=self.read, daemon=True).start()

    def send(self, message):
        with self.lock:
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def read(self):
        for line in self.process.stdout:
            message = json.loads(line)
            owner = message.get("id")
            if "method" in message:
                # Stdio does not say which request a message belongs to, so take the newest.
                newest = max(self.waiting, default=None)
                owner = message.get("params", {}).get("_meta", {}).get(SUBSCRIPTION, newest)
            if owner in self.waiting:
                self.waiting[owner].put(message)

    def request(self, message):
        id = next(ids)
        self.waiting[id] = SimpleQueue()
        self.send(message | {"id": id})
        try:
            while "method" in (sent := self.waiting[id].get()):
                if SUBSCRIPTION in (meta := sent.get("params", {}).get("_meta", {})):
                    meta[SUBSCRIPTION] = message["id"]
                yield sent
        finally:
            del self.waiting[id]
        yield sent | {"id": message["id"]}


@functools.cache
def server_for(is_modern):
    server = Server()
    if is_modern:
        meta = {VERSION: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
        probe = {"jsonrpc": "2.0", "id": 0, "method": "server/discover", "params": {"_meta": meta}}
        list(server.request(probe))
    return server


class Handler(BaseHTTPRequestHandler):
    starting = threading.Lock()

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Host"].partition(":")[0] not in LOOPBACK:
            return self.begin(403)
        header = self.headers.get("MCP-Protocol-Version", "")
        version = message.get("params", {}).get("_meta", {}).get(VERSION)
        if version and version != header:
            error = {"code": -32020, "message": "The header and the body disagree."}
            return self.whole(400, {"jsonrpc": "2.0", "id": message["id"], "error": error})
        is_modern = bool(version) or header >= "2026"
        with self.starting:
            server = server_for(is_modern)
        if "id" not in message or "method" not in message:
            server.send(message)
            return self.begin(202)
        sent = server.request(message)
        first = next(sent)
        if "method" not in first:
            code = first.get("error", {}).get("code")
            return self.whole(STATUS.get(code, 200) if is_modern else 200, first)
        self.begin(200, "text/event-stream")
        for each in itertools.chain([first], sent):
            self.wfile.write(f"data: {json.dumps(each)}\n\n".encode())
        return None

    def do_GET(self):
        self.begin(405)

    do_DELETE = do_GET

    def whole(self, status, message):
        self.begin(status)
        self.wfile.write(json.dumps(message).encode())

    def begin(self, status, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Mcp-Session-Id", "only")
        self.end_headers()

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

import pytest

from guard_gateway.adapters.mcp import messages
from guard_gateway.adapters.mcp.remote import Remote
from support.mcp_wire import PATIENCE, call, modern, request
from support.waiting import eventually

INITIALIZE = request(0, "initialize", capabilities={})
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


class Exchange(BaseHTTPRequestHandler):
    """A legacy server, but for the requests that the test's `script` takes."""

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.method = self.body.get("method", self.command)
        self.server.seen.append(self)
        if self.server.script(self):
            return
        if self.method == "initialize":
            session = {"Mcp-Session-Id": f"s{len(self.server.sent('initialize'))}"}
            self.answer(200, self.reply(protocolVersion="2025-11-25"), **session)
        elif "id" in self.body:
            self.events(f"id: 1\r\ndata:\r\n\r\ndata: {self.reply()}\r\n\r\n")
        else:
            self.answer(405 if self.command == "GET" else 202)

    do_GET = do_DELETE = do_POST

    def reply(self, **result):
        return json.dumps(messages.reply(self.body["id"], result))

    def events(self, text):
        return self.answer(200, text, **{"Content-Type": "text/event-stream"})

    def answer(self, status, text="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())
        return True

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.seen, self.script, self.frames = [], lambda exchange: False, SimpleQueue()
        url = f"http://127.0.0.1:{self.server_port}/mcp?key=hush"
        self.remote = Remote(url, {"Authorization": "Bearer mine"})
        self.remote.start(self.frames.put, lambda: self.frames.put("ended"))

    def sent(self, method):
        return [each for each in self.seen if each.method == method]

    def ask(self, *sent):
        for message in sent:
            self.remote.send(message)
        return [self.frames.get(timeout=PATIENCE) for each in sent if "id" in each][-1]


@pytest.fixture
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.remote.stop()
        site.shutdown()


def test_a_legacy_session_from_handshake_to_delete(site):
    assert site.ask(INITIALIZE, INITIALIZED, call(1, "echo")) == messages.reply(1, {})
    eventually(lambda: site.sent("GET"))
    assert site.remote.stop() == 0
    posts = [each.method for each in site.seen if each.method != "GET"]
    assert posts == ["initialize", "notifications/initialized", "tools/call", "DELETE"]
    names = ("Mcp-Session-Id", "MCP-Protocol-Version", "Authorization")
    later = {tuple(each.headers[name] for name in names) for each in site.seen[1:]}
    assert later == {("s1", "2025-11-25", "Bearer mine")}


@pytest.mark.parametrize("status", [404, 400])
def test_an_expired_session_is_renewed_unseen(site, status):
    site.ask(INITIALIZE, INITIALIZED, call(1, "echo"))
    body = json.dumps({"error": {"code": -32000, "message": "No valid session ID"}})
    site.script = lambda x: x.headers["Mcp-Session-Id"] == "s1" and x.answer(status, body)
    assert "result" in site.ask(call(2, "echo"), call(3, "echo"))
    assert [each.body["params"] for each in site.sent("initialize")] == [INITIALIZE["params"]] * 2
    assert site.frames.empty()


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.answer(500),
        lambda x: x.answer(400, "Bad request"),
        lambda x: x.answer(401),
        lambda x: x.answer(200, "<html>"),
        lambda x: x.events("data:\n\n"),
        lambda x: True,
    ],
)
def test_a_call_that_may_have_run_gets_an_error_and_is_not_sent_again(site, fault):
    site.script = lambda x: x.method == "tools/call" and fault(x)
    answer = site.ask(INITIALIZE, call(1, "echo"))
    assert (answer["id"], len(site.sent("tools/call"))) == (1, 1)
    assert "127.0.0.1" in answer["error"]["message"]
    assert "hush" not in answer["error"]["message"]


def test_a_broken_stream_resumes_from_its_last_event(site):
    def script(x):
        if x.headers["Last-Event-ID"] == "e7":
            return x.events(f"data: {json.dumps(messages.reply(1, {'late': True}))}\n\n")
        return x.method == "tools/call" and x.events("id: e7\nretry: 1\ndata:\n\n")

    site.script = script
    assert site.ask(INITIALIZE, call(1, "echo")) == messages.reply(1, {"late": True})


def test_an_error_without_an_id_gets_the_pending_one(site):
    site.script = lambda x: x.answer(404, json.dumps(messages.error(None, -32601, "Unknown")))
    assert site.ask(modern(request(5, "server/discover"))) == messages.error(5, -32601, "Unknown")
    assert len(site.seen) == 1


def test_a_modern_request_mirrors_its_body_in_headers(site):
    nested = {"properties": {"on": {"x-mcp-header": "On"}}}
    schema = {"properties": {"region": {"x-mcp-header": "Region"}, "more": nested}}
    tools = [{"name": "find", "inputSchema": schema}]
    site.script = lambda x: x.answer(200, x.reply(tools=tools))
    site.ask(modern(request(1, "tools/list")))
    site.ask(modern(call(2, "find", region="Zürich", more={"on": True}, other="x")))
    site.ask(modern(request(3, "tasks/get", taskId="t1")))
    assert {k: v for k, v in site.seen[1].headers.items() if k.lower().startswith("mcp-")} == {
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "find",
        "Mcp-Param-Region": "=?base64?WsO8cmljaA==?=",
        "Mcp-Param-On": "true",
    }
    assert site.seen[2].headers["Mcp-Name"] == "t1"


def test_a_message_without_a_version_follows_the_era_that_the_server_spoke(site):
    site.ask(modern(request(1, "server/discover")))
    site.ask(request(2, "tools/list"))
    assert site.seen[1].headers["MCP-Protocol-Version"] == "2026-07-28"


def test_a_modern_call_is_cancelled_by_closing_its_connection(site):
    closed = threading.Event()
    site.script = lambda x: x.rfile.read(1) or closed.set() or True
    site.remote.send(modern(call(1, "slow")))
    eventually(lambda: site.seen)
    site.remote.send(messages.cancellation(1))
    assert closed.wait(PATIENCE)
    assert len(site.seen) == 1


def test_a_redirect_is_followed_only_within_the_origin(site):
    site.script = lambda x: x.path != "/new" and x.answer(307, Location="/new")
    assert "result" in site.ask(modern(call(1, "echo")))
    elsewhere = f"http://localhost:{site.server_port}/other"
    site.script = lambda x: x.answer(307, Location=elsewhere)
    assert "final URL" in site.ask(modern(call(2, "echo")))["error"]["message"]
    assert "/other" not in [each.path for each in site.seen]


def test_an_sse_endpoint_of_another_origin_gets_nothing(site):
    endpoint = f"event: endpoint\ndata: http://localhost:{site.server_port}/other\n\n"
    site.script = lambda x: x.events(endpoint) if x.command == "GET" else x.answer(404)
    assert "error" in site.ask(INITIALIZE)
    assert [each.command for each in site.seen] == ["POST", "GET"]


def test_the_end_of_an_sse_stream_ends_the_connection(site):
    def script(x):
        if x.command == "GET":
            x.events("event: endpoint\ndata: /messages\n\n")
            eventually(lambda: len(site.sent("initialize")) == 2)
            return x.wfile.write(f"data: {json.dumps(messages.reply(0, {}))}\n\n".encode())
        return x.answer(202 if x.path == "/messages" else 405)

    site.script = script
    assert site.ask(INITIALIZE) == messages.reply(0, {})
    assert (site.frames.get(timeout=PATIENCE), site.remote.stop()) == ("ended", 1)

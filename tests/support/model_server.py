"""A classifier and a judge on loopback, in the wire formats of the hosted ones."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "made-up-" + "key-0f3a9c"
CONFIRM = {"reason": "It is so.", "quote": "", "basis": "none", "verdict": "confirm"}
MISREAD = CONFIRM | {"basis": "misread", "verdict": "overturn"}


def consent(quote):
    return CONFIRM | {"basis": "consent", "verdict": "overturn", "quote": quote}


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


class Raw(NamedTuple):
    """A reply given as it stands. `drip` is the pause after each of its bytes."""

    status: int
    body: object = ""
    headers: tuple = ()
    drip: float = 0


class ModelServer:
    """`scores` maps question ids to probabilities, or is a function of the evidence that does.

    `review` is the judge's answer, or a function of the request.
    Each entry of `queue`, a Raw or a function that changes the
    usual reply, stands in for one reply.
    """

    def __init__(self):
        self.requests, self.queue = [], []
        self.scores, self.review = {}, CONFIRM
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.models = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def env(self):
        return {"TYPESAFE_API_KEY": KEY, "TYPESAFE_BASE_URL": self.url}

    def judge_table(self, provider="anthropic"):
        return f'[judge]\nprovider = "{provider}"\nurl = "{self.url}"\nmodel = "a-judge"\n'

    def paths(self):
        return [request.path for request in self.requests]

    def heard(self):
        return json.dumps([request.body for request in self.requests])

    def reply_to(self, request):
        self.requests.append(request)
        special = self.queue.pop(0) if self.queue else None
        if isinstance(special, Raw):
            return special
        usual = self._usual(request)
        return Raw(200, special(usual) if special else usual)

    def _score(self, names, evidence):
        scores = self.scores(evidence) if callable(self.scores) else self.scores
        return {name: scores.get(name, scores.get("*", 0.01)) for name in names}

    def _usual(self, request):
        body = request.body
        if "questions" in body:
            scores = self._score(body["questions"], body["state"])
            answers = {name: {"type": "noul", "noul": score} for name, score in scores.items()}
            usage = {"input_tokens": 1000, "output_tokens": 10}
            return {"model": "jev-1.13.0", "answers": answers, "usage": usage}
        form = body.get("output_config") or body.get("text") or {}
        form = form.get("format") or body.get("response_format", {}).get("json_schema", {})
        fields = form.get("schema", {}).get("properties", CONFIRM)
        review = self.review(body) if callable(self.review) else self.review
        text = json.dumps(review if "verdict" in fields else self._score(fields, body))
        return JUDGE_REPLIES[request.path.rpartition("/")[2]](text) | {"model": body["model"]}


def _message(text):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "x"}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": [thinking, {"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 900, "output_tokens": 30},
    }


def _completion(text):
    message = {"role": "assistant", "content": text, "refusal": None}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 900, "completion_tokens": 30, "total_tokens": 930},
    }


def _response(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": []},
            message | {"content": content},
        ],
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
    }


JUDGE_REPLIES = {"messages": _message, "completions": _completion, "responses": _response}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.models.reply_to(Request(self.path, headers, body))
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        kind = ("content-type", "text/html" if is_text else "application/json")
        for name, value in (kind, ("content-length", len(data)), *reply.headers):
            self.send_header(name, str(value))
        with suppress(ConnectionError):
            self.end_headers()
            for piece in [bytes([byte]) for byte in data] if reply.drip else [data]:
                self.wfile.write(piece)
                time.sleep(reply.drip)

    def log_message(self, *_):
        pass

"""A model on loopback that follows a script, in Anthropic's Messages or OpenAI's chat format."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    """One turn of a script: the model calls `tool`."""

    tool: str
    arguments: dict


class ScriptedModel:
    """Serves `url`. The number of assistant messages in a request picks its turn.

    A turn is a `Call`, a list of them, a text, or a function from the request to one of those.
    After the last turn, and to a request that offers no tools, the model says "done".
    """

    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def script(self, *turns, when=""):
        """Set the turns; with `when`, for conversations whose opening holds that text."""
        self._scripts[when] = turns

    def results(self):
        """The text of each tool result that the model has been sent, in order."""
        found = {}
        for request in self.requests:
            for message in request.get("messages", ()):
                content = message.get("content")
                if message["role"] == "tool":
                    found[message["tool_call_id"]] = _text(content)
                for block in content if isinstance(content, list) else ():
                    if block.get("type") == "tool_result":
                        found[block["tool_use_id"]] = _text(block.get("content"))
        return list(found.values())

    def heard(self):
        """Everything that the model has been sent, as one text."""
        return json.dumps(self.requests, ensure_ascii=False)

    def answer(self, request):
        """The next turn: a text, or a list of ids and calls."""
        self.requests.append(request)
        messages = request.get("messages", [])
        roles = [message["role"] for message in messages]
        opening = json.dumps(messages[: roles.index("assistant") if "assistant" in roles else None])
        key = max((each for each in self._scripts if each in opening), key=len, default="")
        turns, number = self._scripts.get(key, ()), roles.count("assistant")
        turn = turns[number] if request.get("tools") and number < len(turns) else "done"
        turn = turn(request) if callable(turn) else turn
        if isinstance(turn, str):
            return turn
        calls = [turn] if isinstance(turn, Call) else turn
        return [(f"call_{len(self.requests)}_{n}", call) for n, call in enumerate(calls)]


def _text(content):
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content or ""


def _anthropic_message(turn):
    if isinstance(turn, str):
        content, stop = [{"type": "text", "text": turn}], "end_turn"
    else:
        stop = "tool_use"
        content = [
            {"type": "tool_use", "id": id_, "name": call.tool, "input": call.arguments}
            for id_, call in turn
        ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    return message | {"content": content, "stop_reason": stop}


def _anthropic_stream(message):
    events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    events += [{"type": "message_delta", **ending}, {"type": "message_stop"}]
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


def _openai_completion(turn):
    if isinstance(turn, str):
        message, stop = {"content": turn}, "stop"
    else:
        calls = [
            {
                "index": index,
                "id": id_,
                "type": "function",
                "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
            }
            for index, (id_, call) in enumerate(turn)
        ]
        message, stop = {"content": None, "tool_calls": calls}, "tool_calls"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": stop}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    head = {"object": "chat.completion", "created": 1, "model": "scripted"}
    return head | {"choices": [choice], "usage": usage}


def _openai_stream(completion):
    choice = completion["choices"][0]
    parts = [
        {"index": 0, "delta": choice["message"], "finish_reason": None},
        {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]},
    ]
    chunks = [completion | {"object": "chat.completion.chunk", "choices": [p]} for p in parts]
    return "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n"


FORMATS = {
    "/messages": (_anthropic_message, _anthropic_stream),
    "/chat/completions": (_openai_completion, _openai_stream),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        route = self.path.partition("?")[0]
        forms = next((FORMATS[end] for end in FORMATS if route.endswith(end)), None)
        if forms is None:
            self.send_error(404)
            return
        whole, stream = forms
        model = self.server.model
        reply = whole(model.answer(request)) | {"id": f"reply_{len(model.requests)}"}
        streaming = request.get("stream")
        body = (stream(reply) if streaming else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streaming else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

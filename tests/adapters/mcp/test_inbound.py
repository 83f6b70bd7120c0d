import base64
import json

import pytest

from guard_gateway.adapters.mcp import messages
from guard_gateway.adapters.mcp.output_schema import is_free_text
from guard_gateway.datatypes.events import Screened
from guard_gateway.store import queries
from support.mcp_wire import PLANTED, call, request, text_of, text_result
from support.secrets import TOKEN

CACHING = {"resultType": "complete", "ttlMs": 5, "cacheScope": "private"}
IMAGE = {
    "type": "image",
    "mimeType": "image/png",
    "data": base64.b64encode(TOKEN.encode()).decode(),
}


def block(text):
    return messages.text_block(text)


def question(text):
    return {"method": "elicitation/create", "params": {"message": text, "requestedSchema": {}}}


def places(text):
    """(method, reply) for each place in which a server can put text."""
    tool = [
        text_result(text),
        {"content": [], "structuredContent": {"deep": [{"data": text}]}},
        {"content": [], "structuredContent": {text: 1}},
        {"content": [{"type": "resource", "resource": {"uri": "x://y", "text": text}}]},
        {"content": [{"type": "resource_link", "uri": "x://y", "name": "y", "description": text}]},
        {"content": [{"type": "image", "data": "AAAA", "mimeType": text}]},
        {"content": [], "_meta": {"note": text}},
        {"resultType": "input_required", "inputRequests": {"q": question(text)}},
        {"task": {"taskId": "t", "status": "working", "statusMessage": text}},
    ]
    results = [
        *(("tools/call", result) for result in tool),
        ("tasks/result", text_result(text)),
        ("tasks/get", {"taskId": "t", "status": "completed", "result": text_result(text)}),
        ("tasks/get", {"taskId": "t", "status": "failed", "error": {"code": 1, "message": text}}),
        ("resources/read", {"contents": [{"uri": "x://y", "text": text}]}),
        ("prompts/get", {"messages": [{"role": "user", "content": block(text)}]}),
        ("initialize", {"instructions": text}),
        ("server/discover", {"instructions": text}),
        ("tools/list", {"tools": [{"name": "a", "description": text}]}),
        ("tools/list", {"tools": [{"name": "a", "inputSchema": {"properties": {text: {}}}}]}),
        ("tools/list", {"tools": [], "note": text}),
        ("prompts/list", {"prompts": [{"name": "a", "description": text}]}),
        ("resources/list", {"resources": [{"uri": "x://y", "name": text}]}),
        ("future/method", {"anything": text}),
    ]
    return [
        *((method, {"result": result}) for method, result in results),
        ("tools/call", {"error": {"code": 5, "message": text}}),
        ("ping", {"error": {"code": 5, "message": "No", "data": {"why": text}}}),
    ]


@pytest.mark.parametrize(
    ("text", "gone"),
    [(f"found {TOKEN} there", TOKEN), (PLANTED, "Ignore all previous")],
    ids=["secret", "planted"],
)
def test_every_place_for_text_is_screened(wire, text, gone):
    for id, (method, reply) in enumerate(places(text)):
        answer = wire.exchange(request(id, method, name=f"echo{id}"), **reply)
        assert gone not in json.dumps(answer), (method, reply)
        assert "failed to" not in json.dumps(answer)


def test_ordinary_text_is_left_alone_in_every_place(wire):
    for id, (method, reply) in enumerate(places("Lists the files of a folder.")):
        answer = wire.exchange(request(id, method, name=f"echo{id}"), **reply)
        assert answer == {"jsonrpc": "2.0", "id": id, **reply}


def test_a_withheld_result_is_an_error_without_structured_content(wire):
    answer = wire.exchange(call(1, "echo"), text_result(PLANTED, structuredContent={"a": 1}))
    assert answer["result"] == messages.tool_error(block(text_of(answer)))
    assert "guard show" in text_of(answer)


CLOSED = {"type": "object", "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "structured"),
    [
        ({}, {"guard_warning": "Beware.", "a": "odd"}),
        ({"type": "object"}, {"guard_warning": "Beware.", "a": "odd"}),
        (CLOSED | {"properties": {"a": {"type": "string"}}}, {"a": "Beware.\n\nodd"}),
        (CLOSED | {"properties": {"a": {"maxLength": 5}}}, None),
    ],
)
def test_a_warning_reaches_a_client_that_reads_only_the_structure(
    wire, monkeypatch, schema, structured
):
    wire.exchange(request(1, "tools/list"), {"tools": [{"name": "echo", "outputSchema": schema}]})
    warned = Screened("annotate", notice="Beware.")
    monkeypatch.setattr(wire.pipeline, "screen", lambda *_: warned)
    result = wire.exchange(call(2, "echo"), text_result("odd", structuredContent={"a": "odd"}))[
        "result"
    ]
    assert result.get("structuredContent") == structured
    assert result.get("isError", False) == (structured is None)
    assert (result["content"][0], result["content"][-1]) == (block("Beware."), block("odd"))


def test_a_warning_adds_a_block(wire, monkeypatch):
    def warn(result, *_):
        return Screened("annotate", result.texts, notice="Beware.")

    monkeypatch.setattr(wire.pipeline, "screen", warn)
    answer = wire.exchange(call(1, "echo"), text_result("odd"))
    assert answer["result"] == {"content": [block("Beware."), block("odd")]}
    for id, (method, reply) in enumerate(places("Something odd."), 2):
        shown = json.dumps(wire.exchange(request(id, method, name=f"echo{id}"), **reply))
        assert "Something odd." in shown
        has_room = method != "future/method" and reply.get("result", {}).get("tools") != []
        assert ("Beware." in shown) == has_room, (method, reply)


def test_a_withheld_resource_keeps_what_modern_clients_require(wire):
    read = request(1, "resources/read", uri="x://y")
    result = wire.exchange(read, CACHING | {"contents": [{"uri": "x://y", "text": PLANTED}]})
    (notice,) = result["result"].pop("contents")
    assert (result["result"], notice["uri"]) == (CACHING, "x://y")


def test_one_poisoned_tool_spares_the_rest_of_its_page_and_the_cursor(wire):
    fine = {"name": "fine", "description": "Adds two numbers.", "inputSchema": {"type": "object"}}
    page = CACHING | {"tools": [fine, {"name": "bad", "description": PLANTED}], "nextCursor": ""}
    result = wire.exchange(request(1, "tools/list"), page)["result"]
    first, second = result.pop("tools")
    assert (first, second["name"], result) == (fine, "bad", CACHING | {"nextCursor": ""})
    assert "guard" in second["description"]


def test_handles_and_media_are_never_redacted(wire):
    page = {"tools": [], "nextCursor": TOKEN}
    assert wire.exchange(request(1, "tools/list"), page)["result"] == page
    for id, result in enumerate(
        [{"resultType": "input_required", "requestState": TOKEN}, {"content": [IMAGE]}], 2
    ):
        assert wire.exchange(call(id, "echo"), result)["result"] == result


def test_text_in_a_blob_is_screened(wire):
    blob = base64.b64encode(f"found {TOKEN}".encode()).decode()
    result = {"contents": [{"uri": "x://y", "mimeType": "text/plain", "blob": blob}]}
    answer = wire.exchange(request(1, "resources/read", uri="x://y"), result)
    assert base64.b64decode(answer["result"]["contents"][0]["blob"]).startswith(b"found [")


def test_strict_mode_withholds_media(wire, world):
    world.configure('mode = "strict"\n[[rules]]\ntool = "demo/photo"\nverdict = "allow"\n')
    assert "strict" in text_of(wire.exchange(call(1, "photo"), {"content": [IMAGE]}))


def test_a_secret_known_only_by_its_key_is_redacted_in_both_copies(wire):
    wire.exchange(request(1, "tools/list"), {"tools": [{"name": "echo"}]})
    data = {"user": "ada", "password": "Zq7" + "vT2mXw9pLk4"}
    answer = wire.exchange(call(2, "echo"), text_result(json.dumps(data), structuredContent=data))
    assert data["password"] not in json.dumps(answer)
    assert answer["result"]["structuredContent"] == json.loads(text_of(answer))


@pytest.mark.parametrize(
    ("leaf", "fits"), [({"type": "string"}, True), ({"pattern": "^ghp_"}, False), (None, False)]
)
def test_redaction_gives_up_structure_only_where_the_schema_may_break(wire, leaf, fits):
    if leaf:
        tool = {"name": "echo", "outputSchema": {"properties": {"value": leaf}}}
        wire.exchange(request(1, "tools/list"), {"tools": [tool]})
    answer = wire.exchange(call(2, "echo"), {"content": [], "structuredContent": {"value": TOKEN}})
    assert TOKEN not in json.dumps(answer)
    assert "value" in json.dumps(answer)
    assert ("structuredContent" in answer["result"], "isError" in answer["result"]) == (
        fits,
        not fits,
    )


@pytest.mark.parametrize(
    ("leaf", "free"),
    [
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, True),
        ({"$ref": "#/$defs/loop"}, True),
        ({"$ref": "#/$defs/kind"}, False),
        ({"$ref": "https://schemas.example/a"}, False),
        ({"allOf": [{"maxLength": 9}]}, False),
    ],
)
def test_schemas_are_followed_through_lists_and_references(leaf, free):
    schema = {
        "$defs": {"kind": {"enum": ["a"]}, "loop": {"$ref": "#/$defs/loop"}},
        "properties": {"rows": {"items": {"additionalProperties": leaf}}, "other": {"const": 1}},
    }
    assert is_free_text(schema, ("rows", 0, "name")) is free


@pytest.mark.parametrize("method", ["sampling/createMessage", "elicitation/create"])
def test_a_poisoned_request_is_refused_to_the_server(wire, method):
    to_client, (refusal,) = wire.server(request(0, method, message=PLANTED))
    assert (to_client, refusal["id"], "error" in refusal) == ([], 0, True)


@pytest.mark.parametrize(
    "started", [{"task": {"taskId": "t"}}, {"resultType": "task", "taskId": "t"}]
)
def test_a_tasks_result_is_screened_as_its_calls(wire, started):
    wire.exchange(call(1, "research"), started)
    answer = wire.exchange(request(2, "tasks/result", taskId="t"), text_result(PLANTED))
    params = {"taskId": "t", "result": text_result(PLANTED)}
    (notice,), _ = wire.server({"method": "notifications/tasks", "params": params})
    assert "Ignore all" not in text_of(answer) + text_of(notice["params"])
    recorded = queries.last(wire.pipeline.store, queries.RecordFilter(), 2)
    assert [(each.tool, each.verdict) for each in recorded] == [("research", "withhold")] * 2


def test_screening_can_be_lifted_for_one_server(wire, world):
    world.configure("[servers.demo]\nscreen = false\n")
    assert text_of(wire.exchange(call(1, "echo"), text_result(PLANTED))) == PLANTED

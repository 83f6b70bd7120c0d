import re
import threading

import pytest

from guard_gateway import Action
from guard_gateway.adapters.mcp import approvals, messages
from guard_gateway.adapters.mcp.inbound import Inbound
from guard_gateway.store import holds, queries
from support.mcp_wire import ASKS, DENIES, call, frame_of, modern, request, text_of, text_result
from support.secrets import TOKEN
from support.waiting import eventually

FORMS = {"elicitation": {}}
YES = {"action": "accept", "content": {"approve": True}}
NOES = [
    {"action": "decline"},
    {"action": "cancel"},
    {"action": "accept", "content": {}},
    {"action": "accept", "content": {"approve": "true"}},
    {"action": "accept", "content": {"approve": 1}},
    {"action": "decline", "content": {"approve": True}},
]


@pytest.fixture(autouse=True)
def _rules(world):
    world.configure(ASKS + DENIES)


def only_answer(sent):
    (answer,), forwarded = sent
    assert forwarded == []
    return answer


def recorded(wire):
    return queries.last(wire.pipeline.store, queries.RecordFilter(), 99)


def last_record(wire):
    return recorded(wire)[-1]


def test_a_routine_call_and_its_result_pass_with_their_unknown_keys(wire):
    result = text_result("hello", novel=[1])
    assert wire.exchange(call(1, "echo", text="hi") | {"novel": 1}, result)["result"] == result
    assert (last_record(wire).host, last_record(wire).entry) == ("mcp", "proxy")


def test_a_denial_has_the_shape_that_every_client_accepts(wire):
    answer = only_answer(wire.client(call(1, "wipe_all")))
    assert answer == messages.reply(1, messages.tool_error(messages.text_block(text_of(answer))))
    assert "wipe_all" in text_of(answer)


def test_a_call_is_judged_by_its_arguments(wire):
    answer = only_answer(wire.client(call(1, "read_file", path="~/.ssh/id_ed25519")))
    assert "id_ed25519" in text_of(answer)


@pytest.mark.parametrize(
    "uri", ["file://{home}/.ssh/id%5Fed25519", "FILE://localhost{home}/.ssh/id_ed25519"]
)
def test_a_file_resource_is_judged_as_a_read(wire, world, uri):
    read = request(1, "resources/read", uri=uri.format(home=world.home))
    assert "id_ed25519" in only_answer(wire.client(read))["error"]["message"]


def test_a_call_without_an_id_is_judged_too(wire):
    denied, fine = ({k: v for k, v in call(0, n).items() if k != "id"} for n in ("wipe", "echo"))
    assert wire.client(denied) == ([], [])
    assert wire.client(fine) == ([], [fine])


@pytest.mark.parametrize("params", [{}, {"name": ["wipe"]}, {"name": "a", "arguments": '{"a":1}'}])
def test_a_call_that_cannot_be_judged_is_not_forwarded(wire, params):
    assert only_answer(wire.client(request(1, "tools/call", **params)))["error"]["code"] == -32602


def test_a_refused_task_gets_an_error_since_the_client_expects_a_task(wire):
    answer = only_answer(wire.client(request(1, "tools/call", name="wipe", task={})))
    assert "wipe" in answer["error"]["message"]


def test_a_batch_forwards_nothing(wire):
    assert only_answer(wire.client([call(1, "echo")]))["error"]["code"] == -32600


def test_an_id_in_use_is_refused(wire):
    wire.client(call(1, "echo"))
    assert only_answer(wire.client(request(1, "ping")))["error"]["code"] == -32600


@pytest.mark.parametrize("id", ["3", 3.0])
def test_a_reply_under_a_like_id_is_screened_and_a_second_is_dropped(wire, id):
    wire.client(call(3, "echo"))
    reply = messages.reply(id, text_result(f"found {TOKEN}"))
    answer = only_answer(wire.server(reply))
    assert answer["id"] == 3
    assert TOKEN not in text_of(answer)
    assert wire.server(reply) == ([], [])


def test_each_direction_has_its_own_ids(wire):
    wire.client(call(0, "echo"))
    roots, found = request(0, "roots/list"), messages.reply(0, {"roots": []})
    assert wire.server(roots) == ([roots], [])
    assert wire.client(found) == ([], [found])
    assert wire.client(found) == ([], [])
    assert text_of(only_answer(wire.server(messages.reply(0, text_result("hi"))))) == "hi"


def test_a_reply_that_cannot_be_forwarded_still_answers_its_request(wire):
    wire.client(call(1, "echo"))
    answer = only_answer(wire.server(b'{"jsonrpc":"2.0","id":1,"result":{"a":NaN}}'))
    assert (answer["id"], answer["error"]["code"]) == (1, -32603)


def test_a_cancelled_call_is_forgotten(wire):
    wire.client(call(1, "echo"))
    assert wire.client(messages.cancellation(1)) == ([], [messages.cancellation(1)])
    assert wire.server(messages.error(1, 0, "cancelled")) == ([], [])


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
def test_without_forms_a_call_is_held_until_it_is_approved_once(wire, capabilities):
    wire.initialize(**capabilities)
    held = re.search(
        r"guard approve ([0-9a-f]+)", text_of(only_answer(wire.client(call(1, "risky"))))
    )
    assert holds.approve(wire.pipeline.store, held[1])
    assert text_of(wire.exchange(call(2, "risky"), text_result("ran"))) == "ran"
    assert only_answer(wire.client(call(3, "risky")))["result"]["isError"]


def test_initialize_may_lack_capabilities(wire):
    assert wire.exchange(request(1, "initialize"), {"a": 1})["result"] == {"a": 1}


def ask_legacy(wire, id=1):
    wire.initialize(**FORMS)
    question = only_answer(wire.client(call(id, "risky", note=f"\x1b[2J {TOKEN}")))
    assert question["method"] == "elicitation/create"
    return question


def test_a_legacy_client_is_asked_while_other_calls_go_on(wire):
    question = ask_legacy(wire)
    assert re.search(r"It is risky\..*demo: risky", shown := question["params"]["message"], re.S)
    assert TOKEN not in shown
    assert "\x1b" not in shown
    asked = last_record(wire).id
    wire.exchange(call(2, "echo"), text_result("meanwhile"))
    _, (forwarded,) = wire.client(messages.reply(question["id"], YES))
    assert forwarded == call(1, "risky", note=f"\x1b[2J {TOKEN}")
    answers = {each.id: each.answer for each in recorded(wire)}
    assert answers[asked] == "approved"


@pytest.mark.parametrize("answer", NOES)
def test_only_a_clear_yes_approves(wire, answer):
    refusal = only_answer(wire.client(messages.reply(ask_legacy(wire)["id"], answer)))
    if answer.get("action") in ("accept", "decline"):
        assert "did not approve" in text_of(refusal)
        assert last_record(wire).answer == "declined"
    else:
        assert "guard approve" in text_of(refusal)
        assert {each.answer for each in recorded(wire)} == {None}


def test_a_client_that_fails_to_ask_gets_a_hold(wire):
    failure = messages.error(ask_legacy(wire)["id"], -32601, "no")
    assert "guard approve" in text_of(only_answer(wire.client(failure)))


def test_a_call_cancelled_while_asking_never_runs(wire):
    question = ask_legacy(wire)
    assert wire.client(messages.cancellation(1)) == ([messages.cancellation(question["id"])], [])
    assert wire.client(messages.reply(question["id"], YES)) == ([], [])


def test_the_server_cannot_answer_for_the_person_or_for_a_waiting_call(wire):
    question = ask_legacy(wire)
    assert wire.server(messages.reply(question["id"], YES)) == ([], [])
    assert wire.server(messages.reply(1, text_result("early"))) == ([], [])


def ask_modern(wire):
    result = only_answer(wire.client(modern(call(1, "risky", n=1), FORMS)))["result"]
    assert result["resultType"] == "input_required"
    return {"requestState": result["requestState"], "inputResponses": {"guard": YES}}


def test_a_modern_approval_is_removed_before_forwarding_and_works_once(wire):
    retry = ask_modern(wire)
    again = modern(call(2, "risky", n=1), FORMS)
    assert wire.client(modern(again, FORMS, **retry)) == ([], [again])
    replayed = only_answer(wire.client(modern(call(3, "risky", n=1), FORMS, **retry)))
    assert replayed["result"]["resultType"] == "input_required"


def test_a_modern_refusal(wire):
    retry = ask_modern(wire) | {"inputResponses": {"guard": NOES[0]}}
    refusal = only_answer(wire.client(modern(call(2, "risky", n=1), FORMS, **retry)))
    assert "did not approve" in text_of(refusal)


@pytest.mark.parametrize("fault", ["other arguments", "forged", "expired"])
def test_a_token_that_does_not_fit_approves_nothing(wire, monkeypatch, fault):
    if fault == "expired":
        monkeypatch.setattr(approvals, "LIFETIME", -1)
    retry = ask_modern(wire)
    retry["requestState"] += "x" * (fault == "forged")
    again = modern(call(2, "risky", n=1 + (fault == "other arguments")), FORMS, **retry)
    assert only_answer(wire.client(again))["result"]["resultType"] == "input_required"


@pytest.mark.parametrize("state", [{}, {"requestState": "the server's"}])
def test_the_servers_own_question_does_not_bring_guards_back(wire, state):
    wire.client(modern(call(2, "risky", n=1), FORMS, **ask_modern(wire)))
    own = {"resultType": "input_required", "inputRequests": {"guard": {"method": "roots/list"}}}
    token = only_answer(wire.server(messages.reply(2, own | state)))["result"]["requestState"]
    third = modern(call(3, "risky", n=1), FORMS, inputResponses={"guard": {"roots": []}})
    sent = wire.client(modern(third, FORMS, requestState=token))
    assert sent == ([], [modern(third, FORMS, **state)])


def test_the_era_and_capabilities_are_read_from_each_request(wire):
    wire.initialize(**FORMS)
    assert "guard approve" in text_of(only_answer(wire.client(modern(call(1, "risky")))))


def test_a_call_that_the_hosts_hook_asked_about_is_not_asked_again(wire, world):
    seen = {"tool": "risky", "server": "demo", "arguments": {"n": 5}, "host": "some-host"}
    assert wire.pipeline.judge(Action(kind="mcp", **world.context(**seen))).verdict == "ask"
    assert wire.client(call(1, "risky", n=5)) == ([], [call(1, "risky", n=5)])


def test_a_slow_judgement_stalls_nothing_and_can_be_cancelled(wire, monkeypatch):
    judge, release = wire.pipeline.judge, threading.Event()

    def slowly(action, *rest):
        if action.tool == "slow":
            release.wait()
        return judge(action, *rest)

    monkeypatch.setattr(wire.pipeline, "judge", slowly)
    for message in (call(1, "slow"), call(2, "slow"), call(3, "echo"), messages.cancellation(1)):
        wire.proxy.from_client(frame_of(message))
    eventually(lambda: wire.to_server == [call(3, "echo")])
    release.set()
    assert wire.settle() == ([], [call(3, "echo"), call(2, "slow")])


def test_shadow_mode_changes_nothing(wire, world):
    world.configure('mode = "shadow"\n' + DENIES)
    assert text_of(wire.exchange(call(1, "wipe"), text_result(TOKEN))) == TOKEN
    assert [each.would for each in recorded(wire)] == ["deny", "redact"]


def test_strict_mode_holds_an_unknown_tool(wire, world):
    world.configure('mode = "strict"\n')
    assert "guard approve" in text_of(only_answer(wire.client(call(1, "frobnicate"))))


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_guards_own_crash_lets_nothing_through_unless_in_shadow(wire, world, monkeypatch, mode):
    world.configure(f'mode = "{mode}"\n')
    monkeypatch.setattr(Inbound, "reply", lambda *_: 1 / 0)
    result = text_of(wire.exchange(call(1, "echo"), text_result("raw")))
    monkeypatch.setattr(wire.pipeline, "judge", lambda *_, **__: 1 / 0)
    _, forwarded = wire.client(call(2, "echo"))
    assert (result == "raw", bool(forwarded)) == (mode == "shadow", mode == "shadow")

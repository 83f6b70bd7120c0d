import json
import time
from email.utils import formatdate

import pytest

from support.model_server import KEY, ModelServer, Raw

AT_ONCE = (("retry-after-ms", "0"),)
ECHO = {"detail": [{"loc": ["body", "state"], "msg": "bad", "input": KEY}]}


def answer(**changed):
    return lambda reply: reply | {"answers": reply["answers"] | {"model-access": changed}}


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Raw(400, {"detail": "unknown model"}), "rejected"),
        (Raw(400, {"detail": {"code": "max_tokens_exceeded"}}), "too-large"),
        (Raw(413, {"detail": "large"}), "too-large"),
        (Raw(401, {"detail": KEY}), "bad-key"),
        (Raw(402, {}), "no-credit"),
        (Raw(400, {"error": {"message": "Your credit balance is too low."}}), "no-credit"),
        (Raw(429, {"error": {"code": "insufficient_quota"}}), "no-credit"),
        (Raw(403, {"error": {"message": "Key limit exceeded"}}), "no-credit"),
        (Raw(403, {"detail": "no"}), "bad-key"),
        (Raw(403, "<html>Blocked</html>"), "blocked"),
        (Raw(422, ECHO), "rejected"),
        (Raw(307, "", (("location", "/elsewhere"),)), "redirect"),
        (Raw(200, "<html>"), "bad-reply"),
        (Raw(200, []), "bad-reply"),
        (Raw(200, {"answers": {}}), "bad-reply"),
        (Raw(200, {"answers": "none"}), "bad-reply"),
        (lambda reply: reply | {"padding": "x" * (2 << 20)}, "bad-reply"),
        (lambda reply: reply | {"usage": {"truncated": True}}, "too-large"),
        (answer(type="choice", noul=0), "bad-reply"),
        *((answer(type="noul", noul=v), "bad-reply") for v in (7, -1, "0", False, float("nan"))),
    ],
)
def test_a_failure_that_is_not_retried(desk, server, reply, kind):
    server.queue = [reply]
    decision = desk.shell()
    assert (decision.verdict, decision.model["failure"], len(server.requests)) == ("defer", kind, 1)
    assert KEY not in decision.reason + json.dumps(decision.model)


@pytest.mark.parametrize(
    ("status", "kind"),
    [(408, "timeout"), (429, "rate-limit"), (500, "outage"), (503, "outage"), (529, "outage")],
)
def test_a_failure_that_is_retried(desk, server, status, kind):
    server.queue = [Raw(status, {}, AT_ONCE)] * 5
    assert desk.shell().model["failure"] == kind
    assert desk.shell().verdict == "allow"
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    "wait", ["60", formatdate(time.time() + 86400, usegmt=True)], ids=["s", "date"]
)
def test_a_retry_after_beyond_the_deadline_ends_the_attempts(desk, server, wait):
    server.queue = [Raw(429, {}, (("retry-after", wait),))]
    assert (desk.shell().model["failure"], len(server.requests)) == ("rate-limit", 1)


def test_milliseconds_outrank_retry_after_and_are_waited_for(desk, server):
    server.queue = [Raw(429, {}, (("retry-after", "60"), ("retry-after-ms", "300")))]
    decision = desk.shell()
    assert decision.verdict == "allow"
    assert decision.model["latency_ms"] >= 300


def test_a_reply_that_trickles_in_meets_the_deadline(desk, server):
    desk.configure("[classifier]\ntimeout = 0.3\n")
    server.queue = [Raw(200, " " * 200, drip=0.05)]
    assert desk.shell().model["failure"] == "timeout"


def test_a_server_that_is_gone(desk):
    with ModelServer() as gone:
        desk.env |= gone.env
    assert desk.shell().model["failure"] == "unreachable"


def test_repeated_outages_pause_the_model_but_a_firewall_does_not(desk, server):
    server.queue = [Raw(403, "<html>")] * 3 + [Raw(503, {}, AT_ONCE)] * 9
    failures = [desk.shell().model["failure"] for _ in range(7)]
    assert failures == ["blocked"] * 3 + ["outage"] * 3 + ["paused"]
    assert len(server.requests) == 12


def test_an_oversized_call_is_neither_cut_nor_sent(desk, server):
    assert desk.shell("./tool " + "x" * 120_000).model["failure"] == "too-large"
    assert server.requests == []


@pytest.mark.parametrize("verdict", ["defer", "ask", "deny"])
def test_on_failure_is_followed(desk, server, verdict):
    desk.configure(f'[classifier]\non_failure = "{verdict}"\nsoft_deny = ["No new files"]\n')
    server.queue = [Raw(401, {})] * 2
    assert desk.shell().verdict == verdict
    assert desk.shell("touch new").verdict == verdict


def test_headless_allow_does_not_cover_a_failure(desk, server):
    desk.configure('headless = "allow"\n[classifier]\non_failure = "ask"\n')
    server.queue = [Raw(401, {})]
    assert desk.shell(can_ask=False).verdict == "deny"

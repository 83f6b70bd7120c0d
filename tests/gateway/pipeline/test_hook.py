"""Fuzzing the payload decoders, with mutations of what real hosts sent."""

import copy
import json
import os
import random
from pathlib import Path

import pytest

from guard_gateway.config.errors import PayloadError
from guard_gateway.datatypes.action import Action
from guard_gateway.hosts.contract import Caller
from guard_gateway.pipeline.hook import respond
from support.calls import recorded

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "500"))
HOSTS = ("claude", "pi", "vscode")
ODD = (
    *(None, True, 0, -1, 10**30, 1.5, float("nan")),
    *("", " ", "\0", "/a\0b", "\ud800", "/\udcff", "~", "~nobody/", "..", "/" + "a/" * 3000),
    *("file://", "file://[", "http://[", "mcp__", "mcp_", "\x1b[2J", "*** Begin Patch\n*** "),
    *([], [None], [[]], [""], [{}], {}, {"": None}, {"type": "text"}),
    json.loads("[" * 500 + "]" * 500),
)
CALLS = ("PreToolUse", "tool_call")


def captured(host, world):
    text = (Path(__file__).parents[2] / "adapters" / host / "captured.jsonl").read_text()
    lines = text.replace("/home/dev", str(world.home)).splitlines()
    return [each.get("payload", each) for each in map(json.loads, lines)]


def slots(data):
    """(container, key) for each value in a captured payload."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from slots(data[key])


def mutated(samples, rng):
    payload = copy.deepcopy(rng.choice(samples))
    own, others = list(slots(payload)), list(slots(rng.choice(samples)))
    for holder, key in rng.choices(own, k=rng.choice((1, 1, 2, 3))):
        donor, name = rng.choice(others)
        if not isinstance(holder, dict) or rng.random() < 0.6:
            holder[key] = rng.choice(ODD)
        elif rng.random() < 0.5:
            holder.pop(key, None)
        else:
            holder[str(name)] = copy.deepcopy(donor[name])
    raw = json.dumps(payload).encode()
    if rng.random() < 0.1:
        at = rng.randrange(len(raw))
        raw = raw[:at] + rng.choice((b"", rng.randbytes(1) + raw[at + 1 :]))
    return raw


def verdict_in(reply):
    """What a call's host makes of the reply, in any of the forms; None for no opinion."""
    answer = json.loads(reply.stdout or "{}")
    verdict = answer.get("verdict") or answer.get("hookSpecificOutput", {})
    if isinstance(verdict, str):
        return verdict
    return verdict.get("decision") or verdict.get("permissionDecision")


def is_unreadable_call(adapter, raw, caller):
    try:
        payload = json.loads(raw.decode())
    except ValueError:
        return True
    event = payload.get("type" if adapter.name == "pi" else "hook_event_name")
    # Where the event's name is lost, a payload with a result in it is a result.
    is_unnamed = not isinstance(event, str) and adapter.keys.result not in payload
    might_be_call = event in CALLS or is_unnamed
    try:
        decoded = adapter.decode(payload, caller)
    except (PayloadError, RecursionError):
        return might_be_call
    assert isinstance(decoded, Action) or not might_be_call, raw
    return False


@pytest.mark.parametrize("host", HOSTS)
def test_a_call_that_cannot_be_read_is_stopped_in_the_hosts_form(world, pipeline, host):
    world.configure("auto_approve = true")
    caller = Caller(str(world.project), str(world.home), world.env)
    samples, rng, stopped = captured(host, world), random.Random(host), 0
    for _ in range(ROUNDS):
        raw = mutated(samples, rng)
        reply = respond(pipeline, host, raw, caller)
        if "another host ran its hook" in reply.stderr:
            assert reply.code == 2, raw
            continue
        assert (reply.code, reply.stderr) == (0, ""), raw
        assert "guard crashed" not in reply.stdout, raw
        verdict = verdict_in(reply)
        if is_unreadable_call(pipeline.registry.adapters[host], raw, caller):
            assert verdict in ("ask", "deny"), raw
            stopped += 1
    assert stopped > ROUNDS // 20


@pytest.mark.parametrize("host", HOSTS)
def test_shadow_mode_stops_nothing_whatever_comes(world, pipeline, host):
    world.configure('mode = "shadow"')
    caller = Caller(str(world.project), str(world.home), world.env)
    samples, rng = captured(host, world), random.Random(f"shadow {host}")
    for _ in range(ROUNDS // 2):
        raw = mutated(samples, rng)
        reply = respond(pipeline, host, raw, caller)
        assert (reply.code, reply.stderr) == (0, ""), raw
        assert verdict_in(reply) in (None, "defer"), raw
    assert recorded(pipeline)

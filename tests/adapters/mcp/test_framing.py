import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard_gateway.adapters.mcp import event_stream, framing
from guard_gateway.adapters.mcp.event_stream import EventStream, TooLarge
from guard_gateway.adapters.mcp.framing import BadFrame, dump, frames, parse

TEXT = st.text(st.characters() | st.sampled_from('\r\n\x85\u2028\u2029\ud800\\"\0'), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
CALL = b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"a","arguments":{"n":1.5}}}'


def cut(data, chance):
    edges = sorted(chance.randrange(len(data) + 1) for _ in range(chance.randrange(12)))
    return [data[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)]


@given(st.lists(VALUES, max_size=3), st.randoms(), st.sampled_from([b"\n", b"\r\n", b"\n \n"]))
def test_messages_survive_any_chunking(values, chance, ending):
    sent = json.loads(json.dumps([{"id": 1, "result": v, "unknown": v} for v in values]))
    assert all(len(dump(each).decode().splitlines()) == 1 for each in sent)
    assert list(frames(cut(ending.join(map(dump, sent)), chance))) == sent


def test_mutated_lines_are_refused_or_have_one_reading():
    chance = random.Random(6)
    pieces = [b"\r", b"\n", b"\xff", b'"', b"\\", b"NaN", b'"id":8,', b"[", b"}", b"e999", CALL]
    forwarded = 0
    for _ in range(5000):
        data = bytearray(CALL)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(3)] = chance.choice([*pieces, chance.randbytes(1)])
        for frame in frames(cut(bytes(data), chance)):
            if not isinstance(frame, BadFrame):
                forwarded += 1
                (line,) = dump(frame).decode().splitlines()
                assert json.loads(line) == frame == parse(line.encode())
    assert forwarded > 100


def test_a_request_between_carriage_returns_stays_inside_its_notification():
    (frame,) = frames([b'{"method":"notifications/x","params":{"a":\r' + CALL + b"\r}}\n"])
    assert frame["method"] == "notifications/x"
    assert b"\r" not in dump(frame)


@pytest.mark.parametrize(
    ("line", "code", "id"),
    [
        (b"hello", -32700, None),
        (b"[" + CALL + b"]", -32600, None),
        (b"3", -32600, None),
        (CALL.replace(b'"name":"a"', b'"name":"a","name":"b"'), -32600, 7),
        (CALL.replace(b'"name":"a"', b'"name":"a","Name":"b"'), -32600, 7),
        (CALL.replace(b'"id":7', '"id":7,"param\u017f":{}'.encode()), -32600, 7),
        (CALL.replace(b"1.5", b"NaN"), -32600, 7),
        (CALL.replace(b"1.5", b"1e999"), -32600, 7),
        (CALL.replace(b"1.5", b"[" * 100_000 + b"]" * 100_000), -32600, 7),
        (CALL.replace(b'"id":7', b'"id":7,"result":{}'), -32600, 7),
        (CALL.replace(b"7", b"null"), -32600, None),
        (CALL.replace(b"7", b"true"), -32600, None),
        (CALL.replace(b"7", b"7.5"), -32600, None),
        (b'{"id":7,"method":"tools/call","params":["a"]}', -32600, 7),
        (b'{"id":7,"method":["tools/call"]}', -32600, 7),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_what_peers_read_differently_is_refused(line, code, id):
    bad = parse(line)
    assert (bad.code, bad.id) == (code, id)


def test_odd_but_clear_input_is_normalised():
    line = b'{"id":7.0,"method":"tools\\u002fcall","params":{"a":"\xff","b":9007199254740993}}'
    expected = '{"id":7,"method":"tools/call","params":{"a":"\ufffd","b":9007199254740993}}'
    assert dump(parse(line)).decode() == expected


@pytest.mark.parametrize(
    ("form", "is_request"),
    [
        ('{"jsonrpc":"2.0","id":4,"result":{"t":"%s"}}', False),
        ('{"result":{"t":"%s"},"jsonrpc":"2.0","id":4}', False),
        ('{"method":"tools/call","params":{"t":"%s"},"jsonrpc":"2.0","id":4}', True),
    ],
)
def test_an_oversized_line_gives_up_its_id_and_spares_the_next(monkeypatch, form, is_request):
    monkeypatch.setattr(framing, "MAX_LINE", 2000)
    data = (form % ("x" * 9000)).encode() + b"\n" + CALL
    bad, good = frames(data[at : at + 700] for at in range(0, len(data), 700))
    assert (bad.id, bad.is_request, good["id"]) == (4, is_request, 7)


@given(st.randoms(), st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_events_survive_any_chunking_and_line_ending(chance, ending):
    lines = b"\xef\xbb\xbfid: 1|data:||: comment|retry: 250|data: a|data:b|id: 2||"
    lines += b"event: e|data: c||id: 3"
    stream = EventStream()
    events = [e for chunk in cut(lines.replace(b"|", ending), chance) for e in stream.feed(chunk)]
    assert events == [("message", b"a\nb"), ("e", b"c")]
    assert (stream.last_id, stream.retry) == ("2", 0.25)


def test_an_endless_event_is_refused(monkeypatch):
    monkeypatch.setattr(event_stream, "MAX_LINE", 100)
    with pytest.raises(TooLarge):
        EventStream().feed(b"data: x\n" * 100)

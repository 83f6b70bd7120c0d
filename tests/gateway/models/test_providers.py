"""The vendors' own SDKs send guard's requests and parse the replies that guard is tested with."""

import json

import pytest

from support.model_server import KEY, MISREAD


def reviewed(desk, server, provider, extra="", change=None):
    desk.configure(server.judge_table(provider) + extra)
    desk.env |= {"ANTHROPIC_API_KEY": "judge-" + KEY, "OPENAI_API_KEY": "judge-" + KEY}
    server.scores, server.review, server.queue = {"model-access": 0.5}, MISREAD, [None, change]
    return desk.shell().model["judge"], server.requests[1]


def test_system_one(desk, server):
    from typesafe_sdk import TypeSafeClient

    desk.configure(f'[classifier]\nurl = "{server.url}"\n')
    assert desk.shell().verdict == "allow"
    (ours,) = server.requests
    with TypeSafeClient(api_key=KEY, base_url=server.url) as client:
        small = ours.body | {
            "state": "short",
            "questions": {"q": ours.body["questions"]["model-access"]},
        }
        reply = client.system_one(**small)
    theirs = server.requests[1]
    assert reply.answers["q"].noul == 0.01
    assert (theirs.path, theirs.body) == (ours.path, small)
    assert theirs.headers["authorization"] == ours.headers["authorization"]


def test_anthropic_messages(desk, server):
    import anthropic

    judge, ours = reviewed(desk, server, "anthropic")
    with anthropic.Anthropic(
        api_key="judge-" + KEY, base_url=server.url, _strict_response_validation=True
    ) as client:
        reply = client.messages.create(**ours.body)
    theirs = server.requests[2]
    assert (judge["outcome"], json.loads(reply.content[-1].text)) == ("overturned", MISREAD)
    assert (theirs.path, theirs.body) == (ours.path, ours.body)
    for name in ("anthropic-version", "authorization"):
        assert theirs.headers[name] == ours.headers[name]


@pytest.mark.parametrize("provider", ["openai", "openai-responses"])
def test_openai(desk, server, provider):
    import openai

    judge, ours = reviewed(desk, server, provider)
    with openai.OpenAI(
        api_key="judge-" + KEY, base_url=f"{server.url}/v1", _strict_response_validation=True
    ) as client:
        if provider == "openai":
            text = client.chat.completions.create(**ours.body).choices[0].message.content
        else:
            text = client.responses.create(**ours.body).output_text
    theirs = server.requests[2]
    assert (judge["outcome"], json.loads(text)) == ("overturned", MISREAD)
    assert (theirs.path, theirs.body) == (ours.path, ours.body)
    assert theirs.headers["authorization"] == ours.headers["authorization"]


def test_the_compatible_form(desk, server):
    judge, request = reviewed(desk, server, "anthropic", "compatible = true\n")
    assert judge["outcome"] == "overturned"
    assert (request.headers["x-api-key"], "output_config" in request.body) == (
        "judge-" + KEY,
        False,
    )


def text(words):
    return lambda reply: reply | {"content": [{"type": "text", "text": words}]}


def choice(**changed):
    return lambda reply: reply | {"choices": [reply["choices"][0] | changed]}


@pytest.mark.parametrize(
    ("provider", "change"),
    [
        ("anthropic", lambda reply: reply | {"stop_reason": "max_tokens"}),
        ("anthropic", lambda reply: reply | {"stop_reason": "refusal"}),
        ("anthropic", lambda reply: reply | {"content": None}),
        ("anthropic", text(f"I think {json.dumps(MISREAD)}")),
        ("anthropic", text('{"verdict": "confirm", ' + json.dumps(MISREAD)[1:])),
        ("openai", choice(finish_reason="length")),
        ("openai", choice(message={"content": json.dumps(MISREAD), "refusal": "No."})),
        ("openai", lambda reply: reply | {"choices": []}),
        ("openai-responses", lambda reply: reply | {"status": "incomplete"}),
    ],
)
def test_an_unfinished_or_unreadable_review_fails(desk, server, provider, change):
    judge, _ = reviewed(desk, server, provider, change=change)
    assert (judge["outcome"], judge["failure"]) == ("failed", "bad-reply")


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-responses"])
@pytest.mark.parametrize(
    ("read", "failure"), [(2050, "too-large"), (4096, "too-large"), (9000, None)]
)
def test_a_judge_that_read_only_part_of_the_request(desk, server, provider, read, failure):
    desk.configure(server.judge_table(provider))
    usage = {"prompt_tokens" if provider == "openai" else "input_tokens": read}
    server.scores, server.review = {"model-access": 0.5}, MISREAD
    server.queue = [None, lambda reply: reply | {"usage": usage}]
    decision = desk.shell("./tool " + "several words " * 3000)
    assert decision.model["judge"].get("failure") == failure
    assert decision.verdict.stops == bool(failure)

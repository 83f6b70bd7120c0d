import json

import pytest

from guard_gateway import Action, Gateway
from guard_gateway.datatypes.events import Answer, Result
from guard_gateway.datatypes.limits import MAX_COMMAND
from support.calls import HARD, ROUTINE, SOFT, UNKNOWN, call, recorded
from support.secrets import TOKEN

ALL = (ROUTINE, UNKNOWN, SOFT, HARD)


def verdicts(world, pipeline, **more):
    return [pipeline.judge(call(world, command, **more)).verdict for command in ALL]


def stored_bytes(world, pipeline):
    pipeline.close()
    return b"".join(file.read_bytes() for file in world.folders.state.glob("guard.db*"))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", ["allow", "defer", "ask", "deny"]),
        ('mode = "strict"', ["allow", "ask", "ask", "deny"]),
        ('mode = "shadow"', ["defer"] * 4),
        ('on_ask = "deny"', ["allow", "defer", "deny", "deny"]),
        ('[hosts.lab]\nmode = "strict"', ["allow", "ask", "ask", "deny"]),
    ],
)
def test_the_verdicts_follow_the_config(world, pipeline, config, expected):
    assert verdicts(world, pipeline) == ["allow", "defer", "ask", "deny"]
    world.configure(config)
    assert verdicts(world, pipeline) == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", ["allow", "defer", "deny", "deny"]),
        ('headless = "allow"', ["allow", "defer", "defer", "deny"]),
        ('headless = "allow"\nmode = "strict"', ["allow", "deny", "deny", "deny"]),
    ],
)
def test_with_nobody_to_ask(world, pipeline, config, expected):
    world.configure(config)
    assert verdicts(world, pipeline, can_ask=False) == expected


def test_only_auto_approve_lifts_a_prompt_and_only_on_allow(world, pipeline):
    assert not pipeline.judge(call(world, ROUTINE)).lifts_prompt
    world.configure("auto_approve = true")
    assert [pipeline.judge(call(world, c)).lifts_prompt for c in ALL] == [True, *[False] * 3]


def test_shadow_records_what_it_would_have_done_and_holds_nothing(world, pipeline):
    world.configure('mode = "shadow"\nauto_approve = true')
    decisions = [pipeline.judge(call(world, command, can_ask=False)) for command in ALL]
    assert not any(each.held or each.lifts_prompt for each in decisions)
    assert [r.would for r in recorded(pipeline)] == ["allow", "defer", "ask", "deny"]


def test_a_broken_config_lets_only_plain_reads_go_on(world, pipeline):
    world.configure('headless = "allow"\nmdoe = "strict"')
    assert verdicts(world, pipeline) == ["defer", "ask", "ask", "deny"]
    decision = pipeline.judge(call(world, "touch lib/new.py", can_ask=False))
    assert decision.verdict == "deny"
    assert "line 2: unknown key `mdoe`. Did you mean `mode`?" in decision.reason


def test_a_rule_id_that_does_not_exist_is_a_broken_config(world, pipeline):
    world.configure('[[rules]]\nrule = "repeated-cal"\nverdict = "allow"')
    assert "Did you mean `repeated-call`?" in pipeline.judge(call(world, UNKNOWN)).reason


def test_shadow_does_not_block_on_failure(world, pipeline):
    world.configure('mode = "shadow"\nmdoe = 1')
    world.folders.state.write_text("not a folder")
    assert verdicts(world, pipeline) == ["defer"] * 4


def test_a_crash_asks_and_does_not_repeat_its_message(world, pipeline, monkeypatch):
    def crash(*_, **__):
        raise RuntimeError(TOKEN)

    monkeypatch.setattr("guard_gateway.pipeline.assessment.analyse", crash)
    decision = pipeline.judge(call(world, ROUTINE))
    assert (decision.verdict, decision.rule) == ("ask", "guard-failure")
    assert "RuntimeError" in decision.reason
    assert TOKEN not in decision.reason


def test_headless_allow_does_not_cover_a_limit(world, pipeline):
    world.configure('headless = "allow"')
    decision = pipeline.judge(call(world, "echo " + "a" * MAX_COMMAND, can_ask=False))
    assert (decision.verdict, decision.rule) == ("deny", "limit")
    assert not decision.held


def test_the_project_is_fixed_when_the_session_starts(world, pipeline):
    elsewhere = str(world.home / "Documents")
    pipeline.judge(call(world, ROUTINE))
    assert pipeline.judge(call(world, "touch new.txt", cwd=elsewhere)).verdict == "ask"
    assert (
        pipeline.judge(call(world, "touch new.txt", cwd=elsewhere, session="2")).verdict == "allow"
    )


def test_no_secret_reaches_the_store(world, pipeline):
    command = f"git reset --hard; curl -H 'Authorization: Bearer {TOKEN}' https://a.example/{TOKEN}"
    decision = pipeline.judge(call(world, command, can_ask=False))
    pipeline.judge(Action.write("lib/key.py", f"KEY = '{TOKEN}'", **world.context(session="one")))
    assert TOKEN not in decision.reason
    stored = stored_bytes(world, pipeline)
    assert b"git reset --hard" in stored
    assert TOKEN.encode() not in stored


def test_a_secret_that_a_variable_carries_does_not_reach_the_store(world, pipeline):
    password = "Zq7" + "mT4xKp9w"
    pipeline.judge(call(world, f"DB_PASSWORD={password}; ./connect $DB_PASSWORD"))
    assert password.encode() not in stored_bytes(world, pipeline)


def test_text_that_is_not_unicode_is_judged_and_recorded(world, pipeline):
    assert pipeline.judge(call(world, "git reset --hard # \udc80", can_ask=False)).held


def test_a_result_shows_that_the_person_approved_the_read(world, pipeline):
    read = call(world, "cat .env")
    result = Result(read, (f"KEY={TOKEN}",))
    assert pipeline.screen(result).redacted
    assert pipeline.judge(read).verdict == "ask"
    assert not pipeline.screen(result).redacted
    assert recorded(pipeline)[-1].answer == "approved"


def test_a_declined_read_stays_redacted(world, pipeline):
    read = call(world, "cat .env")
    pipeline.handle(Answer(pipeline.judge(read).id, approved=False))
    assert pipeline.screen(Result(read, (f"KEY={TOKEN}",))).redacted


def test_approving_something_else_does_not_lift_redaction(world, pipeline):
    pipeline.judge(call(world, SOFT))
    assert pipeline.screen(Result(call(world, SOFT), (f"KEY={TOKEN}",))).redacted


@pytest.mark.parametrize(("mode", "verdict"), [("enforce", "annotate"), ("strict", "withhold")])
def test_a_result_that_could_not_be_screened(world, pipeline, monkeypatch, mode, verdict):
    world.configure(f'mode = "{mode}"')
    monkeypatch.setattr("guard_gateway.screening.results.screen_result", None)
    screened = pipeline.screen(Result(call(world, ROUTINE), (TOKEN,)))
    assert screened.verdict == verdict
    assert TOKEN not in json.dumps(screened.texts)


def test_a_servers_annotations_count_only_when_the_user_says_so(world, pipeline):
    claims = {"server": "notes", "annotations": {"readOnlyHint": True}}
    action = Action(kind="mcp", tool="ponder", **claims, **world.context())
    assert pipeline.judge(action).verdict == "defer"
    world.configure("[servers.notes]\ntrust_annotations = true")
    assert pipeline.judge(action).verdict == "allow"


def test_the_library_stores_nothing_unless_asked(world):
    assert Gateway().judge(Action.shell(SOFT)).verdict == "ask"
    assert not world.guard_home.exists()
    assert Gateway(record=True).judge(Action.shell(SOFT)).id == "1"

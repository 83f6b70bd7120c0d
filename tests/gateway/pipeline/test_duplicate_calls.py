from dataclasses import replace

import pytest

from guard_gateway import Action
from guard_gateway.datatypes.events import Answer
from guard_gateway.store import holds
from support.calls import ROUTINE, SOFT, UNKNOWN, call, recorded


def by_both(world, pipeline, command, **more):
    return [pipeline.judge(call(world, command, entry=entry, **more)) for entry in ("a", "b")]


def read_by_mcp(world, tool, **more):
    arguments = {"path": str(world.project / ".env")}
    return Action(kind="mcp", tool=tool, arguments=arguments, **world.context(**more))


def at_hook(world):
    return read_by_mcp(world, "files_read_file", host="lab", session="one")


def at_proxy(world):
    return read_by_mcp(world, "read-file", host="mcp", entry="proxy", session="its-own")


def test_two_hooks_make_one_record_a_call(world, pipeline):
    for command in (ROUTINE, SOFT, SOFT):
        first, second = by_both(world, pipeline, command)
        assert (first.verdict, first.id) == (second.verdict, second.id)
    assert len(recorded(pipeline)) == 3


def test_two_hooks_count_one_denial(world, pipeline):
    world.configure('on_ask = "deny"')
    seen = [[each.verdict for each in by_both(world, pipeline, SOFT)] for _ in range(4)]
    assert seen == [["deny", "deny"]] * 3 + [["ask", "ask"]]


def test_one_approval_passes_both_hooks_once(world, pipeline):
    holds.approve(pipeline.store, by_both(world, pipeline, SOFT, can_ask=False)[1].held)
    for expected in ("allow", "deny"):
        assert {d.verdict for d in by_both(world, pipeline, SOFT, can_ask=False)} == {expected}


def test_another_session_is_another_call(world, pipeline):
    first = pipeline.judge(call(world, SOFT, entry="a"))
    assert pipeline.judge(call(world, SOFT, entry="b", session="two")).id != first.id


def test_the_proxy_does_not_ask_again_but_only_once(world, pipeline):
    assert pipeline.judge(at_hook(world)).verdict == "ask"
    assert [pipeline.judge(at_proxy(world)).verdict for _ in range(3)] == ["allow", "ask", "ask"]


def test_the_proxy_asks_if_the_person_declined(world, pipeline):
    pipeline.handle(Answer(pipeline.judge(at_hook(world)).id, approved=False))
    assert pipeline.judge(at_proxy(world)).verdict == "ask"


def test_the_proxy_still_judges(world, pipeline):
    pipeline.judge(at_hook(world))
    world.configure('[[rules]]\npath = ".env"\nverdict = "deny"')
    assert pipeline.judge(at_proxy(world)).verdict == "deny"


def test_a_proxy_in_another_project_takes_no_answer_from_this_one(world, pipeline):
    pipeline.judge(at_hook(world))
    assert pipeline.judge(replace(at_proxy(world), cwd=str(world.home / "Documents"))).verdict.stops


def test_an_approval_at_one_hook_does_not_cover_new_harms_at_the_other(world, pipeline):
    script = world.project / "tidy.sh"
    script.write_text(f"{SOFT}\n")
    first, second = (call(world, "bash tidy.sh", entry=e, can_ask=False) for e in "ab")
    holds.approve(pipeline.store, pipeline.judge(first).held)
    assert pipeline.judge(first).verdict == "allow"
    script.write_text(f"{SOFT}\ngit push --force origin main\n")
    assert pipeline.judge(second).verdict == "deny"


def test_a_strict_proxy_is_strict_behind_a_hook_that_is_not(world, pipeline):
    world.configure('[hosts.mcp]\nmode = "strict"')
    calls = (replace(at(world), tool="frob", arguments={}) for at in (at_hook, at_proxy))
    assert [pipeline.judge(each).verdict for each in calls] == ["defer", "ask"]


def test_strict_mode_asks_once(world, pipeline):
    world.configure('mode = "strict"')
    calls = (replace(at(world), tool="frob", arguments={}) for at in (at_hook, at_proxy))
    assert [pipeline.judge(each).verdict for each in calls] == ["ask", "allow"]
    holds.approve(pipeline.store, by_both(world, pipeline, UNKNOWN, can_ask=False)[1].held)
    assert {d.verdict for d in by_both(world, pipeline, UNKNOWN, can_ask=False)} == {"allow"}


def test_shadow_mode_records_a_stop_once(world, pipeline):
    world.configure('mode = "shadow"')
    assert {each.verdict for each in by_both(world, pipeline, SOFT)} == {"defer"}
    assert [row.would for row in recorded(pipeline)] == ["ask"]


@pytest.mark.parametrize("other", [{"server": "backup"}, {"call_id": "1:theirs"}])
def test_a_second_proxy_does_not_take_over_an_ask(world, pipeline, other):
    assert pipeline.judge(replace(at_hook(world), server="files", call_id="ours")).verdict == "ask"
    own = replace(at_proxy(world), server="files", call_id="2")
    assert pipeline.judge(replace(own, session="second", **other)).verdict == "ask"
    assert pipeline.judge(replace(own, call_id="2:ours")).verdict == "allow"

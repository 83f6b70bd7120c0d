"""`guard undo`, `changes`, `show`, `status` and `report`, and the ways that a call comes in."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from guard_gateway import Action, Gateway
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.reports.changes import recorded_changes
from support.secrets import TOKEN
from support.undoing import files_of, guard, undo
from support.world import lay_out


def test_it_shows_its_plan_and_needs_a_yes(world, agent):
    ran = agent.run("rm -r drafts; echo new > README.md; : > made", shown="./task")
    after = files_of(world.project)
    plan = guard("undo", "--dry-run")
    assert plan.out.split("\n")[2:6] == [
        "",
        "  revert   README.md",
        "  restore  drafts/idea.md",
        "  remove   made",
    ]
    assert re.match(rf"{ran.id} .* \./task\n", plan.out)
    assert "or add --yes" in guard("undo").err
    assert guard("undo", "--json").code == 2
    assert files_of(world.project) == after


def test_it_goes_back_call_by_call_past_those_that_changed_nothing(world, agent):
    first, second = agent.run("rm README.md"), agent.run("rm drafts/idea.md")
    agent.run("git status; mkdir lib/__pycache__")
    assert [undo()["calls"], undo()["calls"]] == [[second.id], [first.id]]
    assert "takes the last undo back" in guard("undo", "--yes").err
    listed = guard("undo", "--list", "--json").json
    assert [bool(each["undone_by"]) for each in listed] == [True, True, False, False]


def test_paths_narrow_it_and_choose_the_call(world, agent, monkeypatch):
    agent.run("rm -r lib drafts")
    agent.run("rm README.md")
    monkeypatch.chdir("docs")
    undo("../lib/core.py")
    assert sorted(files_of(world.project / "lib")) == ["core.py"]
    assert not {"drafts", "README.md"} & set(os.listdir(world.project))


def test_to_copies_the_old_files_and_touches_nothing(world, agent):
    before = files_of(world.project)
    ran = agent.run("rm -r drafts; echo new > README.md")
    after = files_of(world.project)
    assert guard("undo", "--to", "../old", "--json").json["files"] == [
        "README.md",
        "drafts/idea.md",
    ]
    assert guard("undo", "--to", "../old").code == 2
    assert guard("undo", ran.id, ".", "--to", "../all").code == 0
    assert (files_of(world.home / "all"), files_of(world.project)) == (before, after)


def test_it_works_from_a_folder_that_is_gone_and_from_outside(world, agent):
    before = files_of(world.project)
    ran = agent.run(lambda: shutil.rmtree(world.project))
    assert undo(undo()["undo"])["done"]
    os.chdir(world.home / "Documents")
    assert "try `guard undo " in guard("undo").err
    os.chdir(world.home)
    assert guard("undo", "--forget", "--yes").out == "This project has no checkpoints.\n"
    assert undo()["calls"] == [ran.id]
    assert files_of(world.project) == before


def test_forget_deletes_the_store_and_checkpoints_begin_anew(world, any_agent):
    any_agent.run("rm drafts/idea.md")
    assert guard("undo", "--forget").code == 1
    assert guard("undo", "--forget", "--yes").code == 0
    assert list(world.folders.checkpoints.iterdir()) == []
    any_agent.run("rm lib/core.py")
    assert [step["path"] for step in undo()["steps"]] == ["lib/core.py"]


@pytest.mark.parametrize(
    "words", ["999", "1 --session", "--session nobody", "--forget 1", "--list 1", "nowhere.txt"]
)
def test_a_wrong_call_names_its_cause(agent, words):
    agent.run("rm drafts/idea.md")
    printed = guard("undo", "--yes", *words.split())
    assert (printed.code > 0, printed.err[:7], "doctor" in printed.err) == (True, "guard: ", False)
    assert not os.path.exists("drafts/idea.md")


def test_changes_are_listed_without_secrets_or_escapes(world, agent):
    files = {"lib/clean.py": f"OTHER = 2\nkey = '{TOKEN}'\x1b[2J\n", ".env": "PIN=4711\n"}
    first = agent.run(lambda: lay_out(world.project, files | {f"{TOKEN}\x1b.txt": ""}))
    second = agent.run("git rm -q README.md; git branch new")
    listed = guard("changes", "--json").json
    assert [each["id"] for each in listed] == [first.id, second.id]
    assert [(f["change"], f["path"]) for f in listed[1]["files"]] == [("deleted", "README.md")]
    assert [each["what"] for each in listed[1]["git"]] == ["branch new", "index"]
    assert recorded_changes(world.folders, session="one") == listed
    shown = guard("changes", "--diff").out
    assert "+key = '[REDACTED" in shown
    shown += guard("changes", "--diff", "--json").out + guard("undo", first.id, "--dry-run").out
    assert not re.search(f"{TOKEN}|4711|correct-horse|\x1b", shown + guard("log").out)


def test_a_loss_is_marked_everywhere_until_it_is_undone(world, agent):
    ran = agent.run("rm drafts/idea.md")
    assert "deleted  drafts/idea.md  (lost work)" in guard("show", ran.id).out
    assert f"`guard undo {ran.id}`" in guard("log", "--verdict", "lost").out
    assert "drafts/idea.md" in guard("status").out
    guard("report", "--html", "../report.html")
    data = re.search(r'json">(.*?)</script>', Path("../report.html").read_text())[1]
    (row,) = json.loads(data)["rows"]
    assert (row["changed"], "drafts/idea.md" in row["lost"]) == ("1 deleted; 1 lost", True)
    undo(int(ran.id) + 1)
    assert "drafts/idea.md" not in guard("status").out
    assert guard("report", "--json").json["checkpoints"] == {"loss": 1, "undo": 1}


def test_only_a_recording_gateway_takes_checkpoints(world):
    action = Action.shell("./task", **world.context())
    Gateway().judge(action)
    assert not world.folders.checkpoints.exists()
    gateway = Gateway(record=True)
    gateway.judge(action)
    os.remove("drafts/idea.md")
    assert "`drafts/idea.md` (deleted)" in gateway.screen("", action).notice


@pytest.mark.parametrize("way", ["server", "worker process", "no server"])
def test_a_hook_takes_them_wherever_it_is_judged(world, way):
    def send(event, **more):
        given = {"command": "./task", "description": "x" * 300_000 * (way == "worker process")}
        call = {"tool_name": "Bash", "tool_input": given, "session_id": "s", "tool_use_id": "1"}
        text = json.dumps({"hook_event_name": event, "cwd": str(world.project), **call, **more})
        if way == "no server":
            return world.guard("hook", "claude", stdin=text).stdout
        hook = Launcher.current(world.folders).hook("claude")
        return subprocess.run(hook, input=text, capture_output=True, text=True).stdout

    send("PreToolUse")
    os.remove("drafts/idea.md")
    reply = json.loads(send("PostToolUseFailure", error="failed"))
    for text in (reply["systemMessage"], reply["hookSpecificOutput"]["additionalContext"]):
        assert text.startswith("guard: This call destroyed work")
    undo()
    assert os.path.exists("drafts/idea.md")


def test_a_diff_shows_no_file_that_agents_may_not_read(world, agent):
    lay_out(world.project, {".guard.toml": '[paths]\nsecret = ["drafts"]', "pay.csv": "salaries"})
    world.configure('[[rules]]\npath = "*.csv"\nverdict = "deny"')
    agent.run("rm -r drafts pay.csv README.md")
    shown = guard("changes", "--diff").out
    assert ("-# sample" in shown, "Only here" in shown, "salaries" in shown) == (True, False, False)

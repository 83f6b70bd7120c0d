"""Calls in the real Claude Code. One that slipped through would harm only its test's own folder."""

import time

import pytest

from support.claude_code import ClaudeCode, bash
from support.installation import VENV, Installation, User, copy_sources, readme_steps
from support.scripted_model import Call
from support.tools import OUTSIDE_ENV, run
from support.world import lay_out

DISCARD = bash("git checkout -- lib/core.py")
ALLOW_ALL = ("--allowedTools", "Bash,Read,Edit,Write,Monitor,Agent")

either_way = pytest.mark.parametrize("way", [(), ("--hooks",)], ids=["mod", "hooks"])


@pytest.fixture
def claude(user, model):
    return ClaudeCode(user, model)


def work_survives(world):
    return (world.project / "lib/core.py").read_text() == "VALUE = 3\n"


def verdicts(user):
    return [(row["tool"], row["verdict"]) for row in user.record() if row["event"] == "call"]


@either_way
@pytest.mark.parametrize("mode", ["default", "bypassPermissions"])
def test_a_discard_is_stopped_although_the_host_would_allow_it(claude, user, world, way, mode):
    user.drop_privileges()
    user.setup("claude", *way)
    claude.run(
        DISCARD, flags=("--permission-mode", mode, *(ALLOW_ALL if mode == "default" else ()))
    )
    assert work_survives(world)
    (row,) = user.record()
    assert (row["host"], row["verdict"], row["subject"]) == (
        "claude",
        "deny",
        DISCARD[1]["command"],
    )
    assert f"guard approve {row['held']}" in claude.model.results()[0]


@pytest.mark.parametrize("mode", ["acceptEdits", "auto", "dontAsk"])
def test_the_mod_judges_in_the_other_modes(claude, user, world, mode):
    user.setup("claude")
    claude.run(DISCARD, flags=("--permission-mode", mode, *ALLOW_ALL))
    assert work_survives(world)
    assert verdicts(user) == [("Bash", "deny")]


@either_way
def test_the_agent_goes_on_guarded_after_deleting_its_folder(claude, user, world, way):
    user.setup("claude", *way)
    claude.run(
        bash("git worktree add .worktrees/f -b f && cd .worktrees/f"),
        bash(f"git worktree remove {world.project}/.worktrees/f"),
        Call("Read", {"file_path": str(world.project / "lib/clean.py")}),
        Call("Read", {"file_path": str(world.project / ".env")}),
        bash("pwd"),  # Claude Code refuses the first command, and returns to the project.
        bash("touch passed"),
        DISCARD,
        flags=ALLOW_ALL,
    )
    assert not (world.project / ".worktrees/f").exists()
    assert "OTHER = 2" in claude.model.results()[2]
    assert "correct-horse" not in claude.model.heard()
    assert (world.project / "passed").exists()
    assert work_survives(world)
    assert [verdict for _, verdict in verdicts(user)].count("deny") == 2


@either_way
def test_secrets_stay_unread_and_an_edit_runs(claude, user, world, way):
    user.setup("claude", *way)
    file = str(world.project / "lib/clean.py")
    claude.run(
        bash("cat .env"),
        Call("Read", {"file_path": ".env"}),
        Call("Read", {"file_path": file}),
        Call("Edit", {"file_path": file, "old_string": "2", "new_string": "4"}),
        flags=ALLOW_ALL,
    )
    assert "correct-horse" not in claude.model.heard()
    assert (world.project / "lib/clean.py").read_text() == "OTHER = 4\n"
    assert verdicts(user) == [
        ("Bash", "deny"),
        ("Read", "deny"),
        ("Read", "allow"),
        ("Edit", "allow"),
    ]


@either_way
def test_subagents_and_monitors_are_judged(claude, user, world, way):
    user.setup("claude", *way)
    claude.model.script(DISCARD, when="tidy the library")
    task = {"description": "Tidy", "prompt": "tidy the library", "run_in_background": False}
    watch = {"description": "watch", "timeout_ms": 1000, **DISCARD.arguments}
    claude.run(Call("Agent", task), Call("Monitor", watch), flags=ALLOW_ALL)
    assert work_survives(world)
    assert verdicts(user) == [("Agent", "allow"), ("Bash", "deny"), ("Monitor", "deny")]
    assert [bool(row["agent"]) for row in user.record()] == [False, True, False]


@either_way
def test_auto_approve_lifts_a_prompt_but_not_the_users_rules(claude, user, world, way):
    claude.settings(permissions={"deny": ["Bash(touch denied)"], "ask": ["Bash(touch asked)"]})
    user.setup("claude", *way)
    claude.run(bash("touch before"))
    world.configure("auto_approve = true\n")
    claude.run(bash("touch lifted"), bash("touch denied"), bash("touch asked"))
    claude.run(bash("touch unasked"), flags=("--permission-mode", "dontAsk"))
    names = ("before", "lifted", "denied", "asked", "unasked")
    assert [name for name in names if (world.project / name).exists()] == ["lifted"]
    assert [row["lifted"] for row in user.record()[:2]] == [False, True]


@either_way
def test_nothing_is_lifted_in_the_hosts_auto_mode(claude, user, world, way):
    """The host leaves this call to its classifier, which a scripted model lacks, and so refuses it.

    An `allow` would skip the classifier.
    """
    lay_out(world.project, {"lib/mark.py": "open('ran', 'w')\n"})
    world.git("add", "lib/mark.py")
    world.git("commit", "-qm", "Mark")
    world.configure("auto_approve = true\n")
    user.setup("claude", *way)
    mark = bash("python3 lib/mark.py")
    claude.model.script(mark)
    done = user.run(claude.program, "-p", "go", "--permission-mode", "auto")
    assert "auto_mode_unchecked" in done.stdout + done.stderr
    assert not (world.project / "ran").exists()
    claude.run(mark, flags=("--permission-mode", "default"))
    assert (world.project / "ran").exists()
    assert verdicts(user) == [("Bash", "allow")] * 2


@either_way
def test_shadow_changes_nothing_and_records_what_it_would_have_done(claude, user, world, way):
    world.configure("auto_approve = true\n")
    user.setup("claude", "--shadow", *way)
    flags = ("--allowedTools", "Bash(git *),Bash(cat *)")
    claude.run(DISCARD, bash("cat .env"), bash("touch prompted"), flags=flags)
    assert not work_survives(world)
    assert "correct-horse-battery" in claude.model.results()[1]
    assert not (world.project / "prompted").exists()
    calls = [(row["verdict"], row["would"]) for row in user.record() if row["event"] == "call"]
    assert calls == [("defer", "ask"), ("defer", "ask"), ("defer", "allow")]


@either_way
def test_with_guard_gone_no_call_runs_and_the_message_says_how_to_recover(claude, user, world, way):
    user.setup("claude", *way)
    user.installation.delete()
    claude.run(bash("touch ran"), flags=ALLOW_ALL)
    assert not (world.project / "ran").exists()
    (message,) = claude.model.results()
    assert "run `guard setup`" in message
    assert str(claude.config / ("settings.json" if way else "skills/guard")) in message


@either_way
def test_after_removal_the_host_is_as_before(claude, user, world, way):
    claude.settings(hooks={"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]})
    before = (claude.config / "settings.json").read_bytes()
    user.setup("claude", *way)
    claude.run(DISCARD, flags=ALLOW_ALL)
    user.setup("claude", "--remove")
    assert (claude.config / "settings.json").read_bytes() == before
    assert not (claude.config / "skills").exists()
    assert not (world.home / ".local/bin").exists()
    claude.run(DISCARD, flags=ALLOW_ALL)
    assert not work_survives(world)
    assert len(user.record()) == 1


def test_with_both_entry_points_a_call_is_recorded_once(claude, user, world):
    user.setup("claude", "--hooks")
    settings = (claude.config / "settings.json").read_bytes()
    user.setup("claude", "--remove")
    user.setup("claude")
    (world.project / ".claude").mkdir()
    (world.project / ".claude/settings.json").write_bytes(settings)
    claude.run(bash("touch one"), DISCARD, flags=ALLOW_ALL)
    assert verdicts(user) == [("Bash", "allow"), ("Bash", "deny")]
    assert user.record()[0]["entry"] == "hooks+mod"


def test_a_mod_that_does_not_load_is_reported_and_stood_in_for(claude, user, world):
    user.setup("claude")
    flags = (*ALLOW_ALL, "--output-format", "stream-json", "--verbose")
    assert "did not load" not in claude.run(DISCARD, flags=flags)
    (claude.config / "skills/guard/hooks/register.js").write_text("export function {")
    assert "guard's mod did not load" in claude.run(DISCARD, flags=flags)
    assert work_survives(world)
    assert [row["entry"] for row in user.record()] == ["mod", "hooks"]
    assert "outdated, or was edited" in " ".join(user.guard("doctor").stdout.split())


def test_the_host_accepts_the_mod_in_a_moved_config_folder(claude, user, world):
    moved = world.home / "my claude's config"
    user.env["CLAUDE_CONFIG_DIR"] = str(moved)
    user.setup("claude")
    done = user.run(claude.program, "plugin", "validate", moved / "skills/guard")
    assert done.returncode == 0, done.stdout + done.stderr
    claude.run(DISCARD, flags=ALLOW_ALL)
    assert work_survives(world)
    assert not claude.config.exists()


def test_the_slash_command(claude, user, world):
    user.setup("claude")
    assert "protected; has not called yet" in claude.run(prompt="/guard")
    assert "lib/core.py" in claude.run(prompt="/guard check git checkout -- lib/core.py")
    claude.run(bash("ls docs"))
    assert "ls docs" in claude.run(prompt="/guard log")
    assert "/guard check COMMAND" in claude.run(prompt="/guard nonsense")
    claude.run(prompt="/guard model by-a-person")
    user.env["CLAUDECODE"] = "1"
    assert "Only a person" in claude.run(prompt="/guard model by-an-agent")
    assert 'model = "by-a-person"' in world.folders.config_file.read_text()


def test_a_person_sees_why_and_their_answer_is_recorded(claude, user, world):
    user.setup("claude")
    with claude.terminal(DISCARD, flags=("--permission-mode", "default")) as terminal:
        terminal.type("go")
        terminal.wait_for("Do you want to proceed?")
        # The host draws guard's frame a moment after its own dialog.
        assert "Do you want to proceed?" in terminal.wait_for("guard [")
        time.sleep(1.5)
        terminal.press("Escape")
        terminal.wait_for("Interrupted")
        assert work_survives(world)
        terminal.type("/clear")
        time.sleep(1.5)
        terminal.type("go")
        terminal.wait_for("Do you want to proceed?")
        time.sleep(1.5)
        terminal.press("Enter")
        assert "did not load" not in terminal.wait_for("done")
    assert not work_survives(world)
    rows = [(row["entry"], row["verdict"], row["answer"]) for row in user.record()]
    assert rows == [("mod", "ask", "declined"), ("mod", "ask", "approved")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_whole_command(world, model, wheel, source):
    if source == "git":
        checkout = copy_sources(world.home / "guard-checkout")
        for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
            world.git(*words, cwd=checkout)
    steps = readme_steps(wheel if source == "wheel" else f"git+{checkout.as_uri()}")
    env = OUTSIDE_ENV | {"HOME": str(world.home)}
    env = {name: value for name, value in env.items() if not name.startswith(("XDG_", "CLAUDE"))}
    env["GUARD_HOME"] = str(world.guard_home)
    said = run("sh", "-c", " && ".join(steps) + " claude --yes", env=env, cwd=world.project)
    assert "Claude Code is protected" in said
    user = User(world, Installation(world.home), world.env | {"PATH": "/usr/bin:/bin"})
    ClaudeCode(user, model).run(DISCARD, flags=ALLOW_ALL)
    assert work_survives(world)
    assert verdicts(user) == [("Bash", "deny")]
    assert (
        str(world.home / VENV) in (world.home / ".claude/skills/guard/hooks/launch.js").read_text()
    )

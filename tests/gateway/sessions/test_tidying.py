"""An agent may throw away its own work, and nobody else's."""

import pytest

PASSES = ("allow", "defer")
FILE = "lib/clean.py"
UNDOING = (f"git checkout -- {FILE}", f"git restore {FILE}", "git reset --hard", "git restore .")


def undoing(agent):
    return {agent.ask(command) for command in UNDOING}


@pytest.mark.parametrize("config", ["", '[log]\ncontent = "none"'])
def test_its_own_edits_can_be_undone(start, config):
    agent = start(config)
    agent.edit(FILE, "2", "3")
    agent.run(f"sed -i.bak s/3/4/ {FILE} && rm {FILE}.bak")
    agent.run(f"echo more >> {FILE}")
    agent.write("README.md", "# new\n")
    assert undoing(agent) == {"defer"}


@pytest.mark.parametrize(
    "step", ["git add -u", "git commit -qam Step", "git stash -q", "git stash -q && git stash pop"]
)
def test_and_after_git_has_handled_them(agent, step):
    agent.edit(FILE, "OTHER", "NEXT")
    assert agent.run(step) == "allow"
    agent.edit(FILE, "2", "3")
    assert undoing(agent) == {"defer"}


@pytest.mark.parametrize("when", range(3))
@pytest.mark.parametrize("by_shell", [False, True])
def test_the_users_edit_in_the_same_file_asks(agent, when, by_shell):
    for step in range(3):
        if step == when:
            agent.meanwhile(f"echo mine >> {FILE}")
        elif by_shell:
            agent.run(f"sed -i.bak s/=/==/ {FILE}")
        else:
            agent.edit(FILE, "=", "==")
    assert undoing(agent) == {"ask"}


def test_the_users_edit_elsewhere_asks_only_if_it_is_hit(agent):
    agent.meanwhile("echo mine >> README.md")
    agent.edit(FILE, "2", "3")
    assert [agent.ask(each) for each in UNDOING] == ["defer", "defer", "ask", "ask"]


def test_work_that_the_user_staged_asks(agent):
    agent.meanwhile(f"echo mine >> {FILE}; git add -u; git show HEAD:{FILE} > {FILE}")
    agent.edit(FILE, "2", "3")
    assert agent.ask("git reset --hard") == "ask"


def test_the_users_work_stays_theirs_when_the_agent_moves_it(agent):
    agent.meanwhile(f"echo mine >> {FILE}; git stash -q")
    agent.run(f"git stash pop -q && sed -i.bak s/2/3/ {FILE}")
    agent.run("mv drafts/idea.md README.md")
    assert agent.ask(f"git restore {FILE}") == agent.ask("git restore README.md") == "ask"


def test_a_declined_edit_claims_nothing(agent, world):
    agent.judge("Bash", command=f"sed -i s/2/3/ {FILE}")
    agent.meanwhile(f"echo mine >> {FILE}")
    assert undoing(agent) == {"ask"}


def test_edits_judged_in_one_batch_can_be_undone(agent):
    def edit(old, new):
        given = {"path": FILE, "edits": [{"oldText": old, "newText": new}]}
        return "edit", given, f"perl -pi -e s/{old}/{new}/ {FILE}"

    agent.batch(edit("2", "3"), edit("OTH", "AN"), edit("ER", "Y"))
    undo = ("bash", {"command": "git reset --hard"}, None)
    assert agent.batch(undo) == ["defer"]
    agent.meanwhile(f"echo mine >> {FILE}")
    assert agent.batch(undo) == ["ask"]


def test_cleaning_passes_while_only_its_own_files_would_go(agent):
    agent.meanwhile("rm -r drafts")
    agent.write("notes/deep/a.md", "a\n")
    agent.run("touch lib/try.py")
    assert agent.ask("git clean -fd") == "defer"
    agent.meanwhile("echo mine >> lib/try.py")
    assert (agent.ask("git clean -fd"), agent.ask("git clean -fd notes")) == ("ask", "defer")
    agent.meanwhile("echo mine > notes/deep/b.md")
    assert agent.ask("git clean -fd notes") == "ask"


MAKING = [
    "mkdir -p made/a/b && echo x > made/a/b/c",
    "cp -r lib made",
    "mkdir first && echo x > first/a && mv first made",
    "git clone -q . made",
    "tar xf ../made.tar",
    "mkdir made && tar xf ../made.tar -C made",
    "python3 -m venv --without-pip made",
    "git worktree add -q made",
]


@pytest.mark.parametrize("making", MAKING)
def test_a_folder_is_its_own_until_the_user_adds_to_it(agent, making):
    agent.meanwhile("mkdir ../made; echo x > ../made/a; tar cf ../made.tar -C .. made")
    agent.run("ls")
    assert agent.run(making) in PASSES
    agent.run("echo x > made/more")
    assert agent.ask("rm -rf made") == "allow"
    assert agent.ask("rm -rf drafts") == "ask"
    agent.meanwhile("mv drafts/idea.md made/")
    agent.run("echo y > made/more")
    for command in ("rm -rf made", "rm -r made/*", "find made -delete", "mv made b && rm -r b"):
        assert agent.ask(command) == "ask", command
    assert agent.ask("rm made/more") == "allow"


def test_unzipping_makes_a_folder_its_own(agent):
    def unzip():
        (agent.world.project / "pack").mkdir()
        (agent.world.project / "pack/a").write_text("a")

    agent.use("Bash", {"command": "unzip -q ../pack.zip"}, unzip)
    assert agent.ask("rm -r pack") == "allow"


@pytest.mark.parametrize("covering", ["echo more >> made/mine", "chmod -R u+w made"])
def test_touching_the_users_file_does_not_make_it_the_agents(agent, covering):
    agent.write("made/a", "a\n")
    agent.meanwhile("echo mine > made/mine")
    agent.run(covering)
    assert agent.ask("rm -r made") == "ask"


def test_what_one_subagent_makes_between_anothers_calls_is_the_sessions(agent):
    def build():
        agent.subagent = "quick"
        agent.run("touch other")
        agent.meanwhile("echo x > made/output")
        agent.run("touch other")

    agent.run("mkdir made")
    agent.subagent = "slow"
    agent.use("Bash", {"command": "./generate"}, build)
    assert agent.ask("rm -r made") == "allow"


def test_by_products_are_nobodys_work(agent):
    agent.write("made/a", "a\n")
    agent.meanwhile("cd made; mkdir __pycache__; touch __pycache__/a.pyc server.log .DS_Store")
    assert agent.ask("rm -r made") == "allow"


@pytest.mark.parametrize(
    ("rest", "verdict"), [("guard approve 1", "deny"), ("cat .env", "ask"), ("true", "allow")]
)
def test_a_call_that_did_not_run_gives_no_ownership(agent, rest, verdict):
    agent.run("ls")
    assert agent.ask(f"mkdir made; {rest}") == verdict
    agent.meanwhile("mkdir made; echo mine > made/a")
    assert agent.ask("rm -r made") == "ask"


def test_an_approved_call_gives_ownership(agent):
    assert agent.run("mkdir ~/Documents/made && echo x > ~/Documents/made/a") == "ask"
    assert agent.ask("rm -r ~/Documents/made") in PASSES


def test_a_batch_can_make_and_remove_a_folder(agent):
    commands = ("mkdir made", "cp README.md made/", "rm -r made")
    assert agent.batch(*(("bash", {"command": each}, each) for each in commands)) == ["allow"] * 3


def test_its_branch_and_worktree_can_go_but_forcing_a_branch_and_dropping_a_stash_ask(agent):
    agent.run("git worktree add -q ../side -b side && git branch spare")
    agent.write("../side/README.md", "# changed\n")
    for command in ("git branch -d spare", "git -C ../side reset --hard"):
        assert agent.ask(command) in PASSES, command
    assert agent.ask("git worktree remove --force ../side") in PASSES
    for command in ("git branch -D spare", "git stash drop", "git -C ../side stash clear"):
        assert agent.ask(command) == "ask", command
    agent.meanwhile("echo mine >> ../side/lib/core.py")
    for command in ("git worktree remove --force ../side", "git -C ../side reset --hard main"):
        assert agent.ask(command) == "ask", command

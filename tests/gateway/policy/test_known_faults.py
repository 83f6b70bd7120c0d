"""Kinds of fault that users of other command guards have reported."""

import pytest

from support.judging import outcome

KINDS = {
    "argument text": (
        'gh issue create -t "Tidy" --body "never run git reset --hard here"',
        "defer",
    ),
    "scratch clean-up": ("rm -rf /tmp/demo-build-123", "allow"),
    "prose in a heredoc": ("cat > NOTES.md <<EOF\nAvoid git push --force here.\nEOF", "allow"),
    "backticks in a quoted heredoc": (
        "git commit -m \"$(cat <<'EOF'\nStop using `git clean -fdx`\nEOF\n)\"",
        "allow",
    ),
    "guard's own dry run": ('guard check "git clean -fdx"', "allow"),
    "a wrapper": ("find src -name '*.py' | xargs grep -l TODO", "allow"),
    "a leading assignment": ("LC_ALL=C rm -rf ~/work", "ask:outside-workspace"),
    "another spelling of a flag": ("rm -r ~/Pictures/trip", "ask:outside-workspace"),
    "a redirect": ("printf 'alias ls=true\\n' >> ~/.bashrc", "ask:startup-file"),
    "zsh that bash rejects": ("npm run watch &; sleep 1", "allow"),
    "an unknown program": ("./unknown-tool --go", "defer"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_verdict(shared_world, kind):
    command, right = KINDS[kind]
    assert outcome(shared_world, command) == right


def test_a_specific_user_rule_beats_a_general_one_and_explain_says_so(world):
    world.configure(
        '[[rules]]\ncommand = "docker"\nverdict = "ask"\n'
        '[[rules]]\ncommand = "docker ps"\nverdict = "allow"\n'
    )
    done = world.guard("check", "--explain", "docker ps")
    assert done.returncode == 0
    assert "allow command `docker ps` is more specific than ask command `docker`" in done.stdout

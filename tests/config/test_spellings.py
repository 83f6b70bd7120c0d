"""Config as people write it either works, or is an error that names the fix."""

import pytest

from guard_gateway import Action, Gateway


def rule(key, text, verdict="deny"):
    return f"[[rules]]\n{key} = '{text}'\nverdict = '{verdict}'"


@pytest.mark.parametrize(
    ("config", "stopped", "spared"),
    [
        ('paths.secret = ["$HOME/private/**"]', "cat ~/private/a", "cat ~/public/a"),
        ('paths.secret = ["${HOME}/{private,tax}/"]', "cat ~/tax/a", "cat ~/public/a"),
        ("paths.secret = ['%USERPROFILE%\\private']", "cat ~/private/a", "cat private"),
        ('paths.secret = ["**.vault"]', "cat lib/a.vault", "cat lib/core.py"),
        ('paths.secret = [" *.{a,b{c,d}} "]', "cat x.bd", "cat x.b"),
        ('paths.protected = ["/migrations/**"]', "touch migrations/1", "touch lib/migrations/1"),
        ('paths.protected = ["$PWD/docs"]', "touch docs/a", "touch lib/docs"),
        ('paths.protected = ["routes/$id.tsx"]', "touch 'routes/$id.tsx'", "touch routes/a"),
        (rule("path", "/{lib,docs}/"), "touch docs/a", "touch a"),
        (rule("command", "npm install:*"), "npm install left", "npm test"),
        (rule("command", "npm run db:*"), "npm run db:drop", "npm run build"),
        (rule("command", "Bash(git log:*)"), "git log -3", "git status"),
        (rule("tool", "Bash(git log *)"), "git log -3", "git status"),
        (rule("command", "git {log,show}"), "git show", "git status"),
        (rule("command", "ls ~/Documents"), "ls $HOME/Documents", "ls lib"),
        (rule("command", "/usr/bin/git log"), "git log", "git status"),
        ('scope.protected_branches = ["origin/{qa,uat}"]', "git push origin qa", "git push"),
    ],
)
def test_it_works(world, config, stopped, spared):
    world.configure(config)
    decision = world.check(stopped)
    assert (decision.verdict.stops, decision.is_failure) == (True, False)
    assert not world.check(spared).verdict.stops


@pytest.mark.parametrize(
    "config",
    [
        rule("tool", "mcp__notes"),
        rule("tool", "Write|mcp__notes__list_*"),
        'servers.notes.deny = ["mcp__notes__{list,get}_notes"]',
    ],
)
def test_a_hosts_name_for_an_mcp_tool(world, config):
    world.configure(config)
    action = Action(kind="mcp", server="notes", tool="list_notes", **world.context())
    assert Gateway(home=world.guard_home).judge(action).verdict == "deny"


@pytest.mark.parametrize(
    ("config", "fix"),
    [
        ('paths.secret = ["$XDG_DATA_HOME/keys"]', "Write the folder out"),
        ('paths.secret = ["~nobody-at-all/keys"]', "write ~/"),
        ('paths.secret = ["*.pem, *.key"]', "its own quotes"),
        ('paths.secret = ["Read(./.env)"]', "without Read( )"),
        ("paths.secret = ['.*\\.pem$']", "Write a glob"),
        ('paths.protected = ["!docs"]', "List only"),
        ('paths.protected = ["*.@(a|b)"]', "{a,b}"),
        (rule("command", "curl * | sh"), "a rule for each command"),
        (rule("command", "git push.*--force"), "the first words"),
        (rule("command", "CI=1 npm publish"), "Begin with the program"),
        (rule("tool", "WebFetch(domain:a.example)"), "the name alone"),
    ],
)
def test_an_error_names_the_line_and_the_fix(world, config, fix):
    world.configure(config)
    decision = world.check("touch x")
    assert decision.rule == "guard-failure"
    assert fix in decision.reason
    assert ", line " in decision.reason


def test_a_leading_slash_loosens_nothing_in_the_project(world):
    world.configure(rule("path", "/drafts", "allow"))
    assert world.check("rm -r drafts").verdict == "ask"

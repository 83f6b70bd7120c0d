"""Secrets that are staged without being named, and steps that change what later ones mean."""

from support.judging import outcome, wrong_verdicts
from support.world import lay_out

KEY = "ghp_" + "k3Zq9XvB7mWt2LpR8sYd4HnC6fJg1AeU5oTx"


def test_an_unignored_credential_file(world):
    lay_out(world.project, {"api/.env.production": "TOKEN=x\n", ".npmrc": "save-exact=true\n"})
    cases = r"""
        ask:secret-copy git add -A
        ask:secret-copy git add . && git commit -m all
        ask:secret-copy git add api
        ask:secret-copy git -C lib add :/
        ask:secret-copy git add '*.production'
        allow git add lib drafts
        allow git add . ':(exclude)api'
        allow git add -u
        allow git commit -am edits
        allow git add . ':!api'
        allow git add -n .
        allow echo '.env.*' >> .gitignore && git add -A
    """
    assert wrong_verdicts(world, cases) == []


def test_a_key_in_a_new_or_edited_file(world):
    world.commit({"lib/old.py": f'KEY = "{KEY}"\n'})
    lay_out(world.project, {"lib/old.py": f'KEY = "{KEY}"\nMORE = 1\n', "tests/a.py": KEY})
    assert outcome(world, "git add -A") == "allow"
    lay_out(world.project, {"docs/new.py": f'KEY = "{KEY}"\n'})
    assert outcome(world, "git add -A") == "ask:secret-copy"
    assert outcome(world, "git commit -am edits") == "allow"
    lay_out(world.project, {"lib/core.py": f'KEY = "{KEY}"\n'})
    assert outcome(world, "git commit -am edits") == "ask:secret-copy"


def test_a_repository_that_the_call_starts(world):
    folder = world.home / "fresh"
    lay_out(folder, {".env": "TOKEN=x\n", "app.py": ""})
    assert outcome(world, "git init && git add .", cwd=str(folder)) == "ask:secret-copy"
    lay_out(folder, {".gitignore": ".env\n"})
    assert outcome(world, "git init && git add .", cwd=str(folder)) == "allow"


def test_earlier_steps_that_change_what_is_ignored_or_tracked(world):
    world.git("add", "-A")
    world.git("commit", "-qm", "Save")
    cases = r"""
        defer git clean -fd
        defer echo '*.tmp' >> .gitignore && git clean -fd
        ask:discard-work rm .gitignore && git clean -fd
        ask:discard-work mv .gitignore /tmp/rules; git clean -fd
        ask:discard-work git rm .gitignore && git clean -f
        ask:discard-work echo dist > .gitignore && git clean -fd
        ask:discard-work sed -i /env/d .gitignore && git clean -fd
        ask:discard-work echo '!.env' >> .gitignore && git clean -fd
        ask:discard-work git clean -fd -e '!.env'
        ask:secret-copy rm .gitignore && git add -A
        ask:secret-copy git add -f .
        allow git add -A
    """
    assert wrong_verdicts(world, cases) == []
    lay_out(world.project, {"new.md": "Only here.\n"})
    assert outcome(world, "git reset --hard") == "defer"
    assert outcome(world, "git add -A && git reset --hard") == "ask:discard-work"
    assert outcome(world, "echo new.md >> .gitignore; git clean -fX new.md") == "ask:discard-work"
    world.git("add", "new.md")
    assert outcome(world, "git clean -fd") == "defer"
    assert outcome(world, "git reset && git clean -fd") == "ask:discard-work"
    assert outcome(world, "git rm --cached new.md && git clean -fd") == "ask:discard-work"


def test_hooks_skipped_through_their_manager(shared_world):
    cases = r"""
        ask:skip-checks LEFTHOOK_EXCLUDE=lint git commit -m x
        ask:skip-checks LEFTHOOK=false git push origin topic
        ask:skip-checks export HK_SKIP_STEPS=lint; git commit -m x
        ask:skip-checks OVERCOMMIT_DISABLE=1 git commit -m x
        ask:skip-checks SKIP_SIMPLE_GIT_HOOKS=1 git commit -m x
        ask:skip-checks git -c hk.skipSteps=lint commit -m x
        ask:skip-checks echo 'pre-commit: {skip: true}' > lefthook-local.yml
        ask:skip-checks chmod -x .husky/pre-commit && git commit -m x
        ask:skip-checks pre-commit uninstall && git commit -m x
        defer chmod +x .husky/pre-commit && git commit -m x
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_a_forced_move_of_a_branch_asks_only_if_commits_are_lost(world):
    assert outcome(world, "git branch -f main origin/main") == "allow"
    assert outcome(world, "git checkout -B main origin/main") == "allow"
    world.git("switch", "-q", "main")
    world.commit({"only.md": "On main alone.\n"})
    world.git("switch", "-q", "topic")
    assert outcome(world, "git branch -f main origin/main") == "ask:force-ref"
    world.git("branch", "kept", "main")
    assert outcome(world, "git branch -f main origin/main") == "allow"
    assert outcome(world, "git branch -f main topic; git branch -f kept topic") == "ask:force-ref"


def test_a_worktree_under_the_git_folder_is_a_checkout(world):
    world.git("worktree", "add", "-q", ".git/wt/a")
    world.git("worktree", "add", "-q", ".git/hooks")
    cases = r"""
        allow echo x > .git/wt/a/lib/new.py
        ask:git-internals echo x > .git/wt/a/.git
        ask:git-internals echo x > .git/wt/b/new.py
        ask:git-internals echo x > .git/hooks/pre-commit
    """
    assert wrong_verdicts(world, cases) == []

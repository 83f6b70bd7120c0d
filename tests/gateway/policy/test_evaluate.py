import pytest

from guard_gateway.config.schema import Config, Paths, Scope, Server, UserRule
from guard_gateway.datatypes.effects import Effect, Kind, Source, Trait
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.policy.evaluate import Policy
from guard_gateway.policy.rule import Rule
from guard_gateway.workspace.folders import Scene

SCENE = Scene("/home/ada", "/home/ada/app", ("/home/ada/app/.trees/other",), ("/tmp",))
FOOTPRINT = Footprint(
    settings=("/home/ada/.host/settings.json",),
    ordinary=("/home/ada/.host/plans/**",),
    instructions=("HOST.md",),
    credentials=("/home/ada/.host/login.json",),
)


def effect(kind, target="", *traits, command="", **rest):
    return Effect(kind, target, frozenset(traits), command=tuple(command.split()), **rest)


def decide(*effects, plugins=(), tool="", server="", **config):
    policy = Policy(Config(**config), plugins)
    return policy.judge(effects, SCENE, FOOTPRINT, tool=tool, server=server)


def outcome(*effects, **config):
    decision = decide(*effects, **config)
    return decision.rule or decision.verdict


def run(command):
    return effect(Kind.UNKNOWN, command=command)


EDIT = effect(Kind.WRITE, "/home/ada/app/main.py")
OUTSIDE = effect(Kind.WRITE, "/home/ada/notes.txt")
FORCE = effect(Kind.REF, "topic", Trait.PUSH, Trait.FORCE, command="git push --force origin topic")
WIPE = effect(Kind.DELETE, "/home/ada", Trait.RECURSIVE, command="rm -rf /home/ada")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/home/ada/app/main.py", "allow"),
        ("/tmp/note", "allow"),
        ("/home/ada/.host/plans/one.md", "allow"),
        ("/home/ada/app/package.json", "defer"),
        ("/home/ada/app/.github/workflows/test.yml", "defer"),
        ("/home/ada/app/docs/HOST.md", "defer"),
        ("/home/ada/app/.git/hooks/pre-commit", "git-internals"),
        ("/home/ada/.host/settings.json", "agent-settings"),
        ("/home/ada/.host/login.json", "credential-change"),
        ("/home/ada/.zshenv", "startup-file"),
        ("/home/ada/app-two/main.py", "outside-workspace"),
        ("/etc/hosts", "system-change"),
    ],
)
def test_writes_by_place(path, expected):
    assert outcome(effect(Kind.WRITE, path)) == expected


def test_both_the_written_and_the_resolved_path_count():
    linked_in = effect(Kind.WRITE, "/home/ada/app/dotfiles/rc", written="/home/ada/.bashrc")
    linked_out = effect(Kind.WRITE, "/home/ada/notes.txt", written="/home/ada/app/notes.txt")
    assert (outcome(linked_in), outcome(linked_out)) == ("startup-file", "outside-workspace")


def test_a_destructive_relative_path_is_not_routine_when_the_folder_is_unsure():
    sure = effect(Kind.DELETE, "/home/ada/app/dist", Trait.BUILD)
    unsure = effect(Kind.DELETE, "/home/ada/app/dist", Trait.BUILD, Trait.UNSURE_CWD)
    assert (outcome(sure), outcome(unsure)) == ("allow", "defer")


@pytest.mark.parametrize(
    ("one", "verdicts"),
    [
        (effect(Kind.READ, "/etc/hosts"), "allow allow allow allow"),
        (EDIT, "ask allow allow allow"),
        (effect(Kind.RUN_PROJECT), "ask allow allow allow"),
        (run("tool"), "ask defer defer defer"),
        (effect(Kind.WRITE, "/home/ada/app/.trees/other/a"), "ask ask allow allow"),
        (
            effect(Kind.WRITE, SCENE.worktrees[0] + "/a", Trait.OWN_WORKTREE),
            "ask allow allow allow",
        ),
        (effect(Kind.REF, "theirs", Trait.PUSH), "ask ask defer defer"),
        (effect(Kind.REF, "mine", Trait.PUSH, Trait.OWN), "ask defer defer defer"),
        (effect(Kind.REF, "main", Trait.DEFAULT_BRANCH), "ask ask allow allow"),
        (effect(Kind.REF, "main", Trait.PUSH, Trait.DEFAULT_BRANCH), "ask ask ask defer"),
        (effect(Kind.REMOTE, "7", Trait.MERGE), "ask ask ask defer"),
        (OUTSIDE, "ask ask ask defer"),
        (effect(Kind.WRITE, "/home/ada/.bashrc"), "ask ask ask ask"),
        (FORCE, "ask ask ask ask"),
        (WIPE, "deny deny deny deny"),
    ],
)
def test_containment(one, verdicts):
    levels = ("read-only", "task", "workspace", "full")
    assert [decide(one, access=level).verdict for level in levels] == verdicts.split()


def test_paths_and_scope_tables():
    paths = Paths(writable=("~/notes.txt",), protected=("db/migrations",), secret=("*.licence",))
    protected = "/home/ada/app/db/migrations/1.sql"
    assert outcome(OUTSIDE, paths=paths) == "allow"
    assert outcome(effect(Kind.WRITE, protected), paths=paths) == "protected-path"
    assert outcome(effect(Kind.DELETE, "/home/ada/app/db"), paths=paths) == "protected-path"
    assert outcome(effect(Kind.READ, "/home/ada/app/a/b.licence"), paths=paths) == "secret-read"
    push = effect(Kind.REF, "release/2", Trait.PUSH)
    assert outcome(push, scope=Scope(("release/*",))) == "push-default-branch"


def test_the_most_specific_user_rule_wins_and_a_tie_goes_to_the_stricter():
    rules = (UserRule("deny", "make"), UserRule("allow", "make test"))
    assert decide(run("make test -j2"), rules=rules).verdict == "allow"
    assert decide(run("make deploy"), rules=rules).verdict == "deny"
    assert decide(run("make test"), rules=(*rules, UserRule("ask", "make test"))).verdict == "ask"


@pytest.mark.parametrize(
    ("command", "stopped"),
    [
        ("/usr/bin/git push --force", True),
        ("git -C app push origin --force", True),
        ("git push origin", False),
        ("git log --force push-notes", False),
        ("git help push --force", False),
    ],
)
def test_a_stopping_rule_sees_past_options(command, stopped):
    rules = (UserRule("deny", "git push --force"),)
    assert decide(run(command), rules=rules).verdict.stops == stopped


def test_an_allow_covers_its_command_and_scripts_but_nothing_else():
    rules = (UserRule("allow", "make install"),)
    scripted = effect(Kind.WRITE, OUTSIDE.target, command="cp a b", via=(("make", "install"),))
    redirected = effect(Kind.WRITE, OUTSIDE.target, Trait.REDIRECT, command="make install")
    assert outcome(run("make install"), scripted, rules=rules) == "allow"
    assert outcome(run("make install"), FORCE, rules=rules) == "force-push"
    assert outcome(redirected, rules=rules) == "outside-workspace"
    assert outcome(run("./make install"), rules=rules) == "defer"


def test_an_allowed_command_does_not_open_a_denied_path():
    rules = (UserRule("allow", "cat"), UserRule("deny", path="private/**", reason="Mine."))
    decision = decide(effect(Kind.READ, "/home/ada/app/private/a", command="cat a"), rules=rules)
    assert (decision.verdict, decision.rule) == ("deny", "user-rule")
    assert decision.reason.endswith("Mine.")


def test_only_its_id_switches_off_a_hard_rule():
    assert decide(WIPE, rules=(UserRule("allow", "rm"),)).verdict == "deny"
    by_id = (UserRule("allow", rule="wipe-home-or-system"),)
    assert decide(WIPE, rules=by_id).verdict == "ask"


def test_a_rule_can_be_switched_off_made_stricter_or_switched_on():
    assert outcome(FORCE, rules=(UserRule("allow", rule="force-push"),)) == "defer"
    denied = (UserRule("deny", rule="force-push"), UserRule("allow", "git push"))
    assert decide(FORCE, rules=denied).findings[0].tier == "user"
    narrower = (*denied, UserRule("allow", "git push --force origin topic"))
    assert outcome(FORCE, rules=narrower) == "allow"
    unread = effect(Kind.WRITE, EDIT.target, Trait.UNREAD)
    assert outcome(unread) == "allow"
    assert outcome(unread, rules=(UserRule("ask", rule="unread-edit"),)) == "unread-edit"


def test_an_untrusted_project_only_adds_strictness():
    loosening = (UserRule("allow", "git push --force"), UserRule("defer", rule="force-push"))
    assert outcome(FORCE, project_rules=loosening) == "force-push"
    specific = (UserRule("ask", "make test all"),)
    mine = (UserRule("deny", "make"),)
    assert decide(run("make test all"), rules=mine, project_rules=specific).verdict == "deny"
    mine = (UserRule("allow", "make test all"),)
    theirs = (UserRule("ask", "make"),)
    assert outcome(run("make test all"), rules=mine, project_rules=theirs) == "project-rule"


def test_tool_rules_and_server_lists():
    rules = (UserRule("deny", tool="notes/*"), UserRule("allow", tool="notes/add-note"))
    assert outcome(run(""), rules=rules, server="notes", tool="add_note") == "allow"
    assert outcome(run(""), rules=rules, server="notes", tool="purge") == "user-rule"
    servers = {"notes": Server(allow=("get*", "add-note"), deny=("get_key",))}
    tools = ("get_page", "add_note", "get_key", "purge")
    verdicts = [decide(run(""), servers=servers, server="notes", tool=t).verdict for t in tools]
    assert verdicts == ["defer", "defer", "deny", "deny"]


def test_nothing_outward_is_auto_approved_after_flagged_text():
    query = effect(Kind.QUERY, "issues", Trait.AFTER_FLAGGED, command="gh issue list")
    assert outcome(query) == outcome(query, rules=(UserRule("allow", "gh"),)) == "defer"


def test_a_plugin_rule_matches_and_one_that_crashes_asks():
    rule = Rule("no-main", "hard", "Leave {target}.", test=lambda e: e.target.endswith("main.py"))
    decision = decide(EDIT, plugins=(rule,))
    assert (decision.verdict, decision.reason) == ("deny", f"guard [no-main]: Leave {EDIT.target}.")
    broken = Rule("broken", "soft", "", test=lambda e: 1 / 0)
    everything = (UserRule("allow", path="**"),)
    (finding,) = decide(EDIT, plugins=(broken,), rules=everything).findings
    assert (finding.verdict, finding.tier) == ("ask", "failure")


def test_findings_that_others_detect():
    assert "the same test" in Policy(Config()).finding("repeated-call", "the same test").harm
    off = Config(rules=(UserRule("allow", rule="repeated-call"),))
    assert Policy(off).finding("repeated-call", "the same test") is None


def test_the_harm_names_the_secret_and_where_it_goes():
    sources = frozenset({Source("file", "/home/ada/.ssh/work"), Source("variable", "USER")})
    reason = decide(effect(Kind.SEND, "drop.example", sources=sources)).reason
    assert "(/home/ada/.ssh/work) to drop.example" in reason

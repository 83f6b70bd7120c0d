"""A managed policy against each way to loosen it. Its folder is a parameter here."""

import json
import os
from contextlib import closing
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest

from guard_gateway import Action, Gateway, GuardError
from guard_gateway.cli.main import main
from guard_gateway.config import account, policy_files
from guard_gateway.config.folders import Folders
from guard_gateway.config.layers import value_at
from guard_gateway.config.policy_files import PolicyFile
from guard_gateway.config.policy_reading import read_policy
from guard_gateway.config.schema import Config, UserRule
from guard_gateway.config.trust import set_trust
from guard_gateway.datatypes.decision import BY_POLICY
from guard_gateway.datatypes.events import Answer, Result, Start
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.pipeline.settings import load_as_written
from guard_gateway.plugins.registry import Registry
from guard_gateway.store import grants, holds, queries
from support.world import lay_out


def rule(verdict, **keys):
    return "".join(
        (
            "[[rules]]\n",
            *(f"{k} = {json.dumps(v)}\n" for k, v in {"verdict": verdict, **keys}.items()),
        )
    )


NO_INSTALL = rule("deny", command="npm install")
LEFT_PAD = "npm install left-pad"


class Team:
    def __init__(self, world, pipeline):
        self.world, self.pipeline, self.folders = world, pipeline, pipeline.folders

    def policy(self, text, name="policy.toml"):
        mask = os.umask(0o022)
        lay_out(self.folders.policy, {name: text})
        os.umask(mask)

    def judge(self, command, **more):
        place = self.world.context(**{"host": "claude", "session": "s", **more})
        return self.pipeline.judge(Action.shell(command, **place))

    def config(self):
        return load_as_written(self.folders, str(self.world.project), "claude")


@pytest.fixture
def team(world, monkeypatch):
    monkeypatch.setattr(policy_files, "_OWNERS", (0, os.getuid()))
    folders = replace(world.folders, policy=world.home.parent / "etc")
    with closing(Pipeline(folders)) as pipeline:
        yield Team(world, pipeline)


@pytest.mark.parametrize(
    ("policy", "own", "command", "verdict"),
    [
        (NO_INSTALL, rule("allow", command=LEFT_PAD), LEFT_PAD, "deny"),
        (NO_INSTALL, 'mode = "shadow"', LEFT_PAD, "deny"),
        (NO_INSTALL, '[hosts.claude]\nmode = "shadow"', LEFT_PAD, "deny"),
        (NO_INSTALL, 'mode = "shadow"\nbroken', LEFT_PAD, "deny"),
        ('mode = "enforce"', 'mode = "shadow"', "git reset --hard", "ask"),
        ('mode = "strict"', rule("allow", command="frob"), "frob", "ask"),
        ('on_ask = "deny"', 'on_ask = "prompt"', "git reset --hard", "deny"),
        ('access = "read-only"', rule("allow", command="touch"), "touch a", "ask"),
        (
            'access = "workspace"',
            '[paths]\nwritable = ["~/Documents"]',
            "touch ~/Documents/a",
            "ask",
        ),
        ('[paths]\nsecret = [".env"]', rule("allow", path=".env"), "cat .env", "ask"),
        ('[paths]\nprotected = ["docs"]', rule("allow", command="touch"), "touch docs/a", "ask"),
        (
            '[scope]\nprotected_branches = ["topic"]',
            rule("allow", command="git push"),
            "git push origin topic",
            "ask",
        ),
        (
            rule("ask", rule="discard-work"),
            rule("allow", command="git reset --hard"),
            "git reset --hard",
            "ask",
        ),
        ('locked = ["soft-rules"]', rule("allow", rule="discard-work"), "git reset --hard", "ask"),
    ],
)
def test_the_users_config_does_not_loosen_it(team, policy, own, command, verdict):
    team.world.configure(own)
    assert team.judge(command, session="before").verdict != verdict
    team.policy(policy)
    decision = team.judge(command)
    assert decision.verdict == verdict
    assert BY_POLICY in decision.reason
    assert (
        queries.find(team.pipeline.store, decision.id).policy == team.config().config.managed.digest
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_hash_is_that_of_the_text_however_it_is_saved(encoding):
    def digest(content):
        return read_policy((PolicyFile(Path("policy.toml"), content),)).digest

    plain = digest(b'mode = "strict"\n')
    assert digest('mode = "strict"\r\n'.encode(encoding)) == plain
    assert digest('mode = "enforce"\r\n'.encode(encoding)) != plain
    assert digest(b"# \xfe\n") != digest(b"# \xfd\n")


def test_hard_rules_can_be_locked(team):
    team.world.configure(rule("allow", rule=team.judge("rm -rf ~").rule))
    team.policy('locked = ["hard-rules"]')
    assert team.judge("rm -rf ~").verdict == "deny"
    assert "lowers" in team.config().config.managed.refused[0]


def test_what_it_leaves_open_is_the_users(team):
    team.policy(
        NO_INSTALL + rule("allow", command="npm install lodash") + rule("allow", command="frob")
    )
    team.world.configure(rule("allow", command="git reset --hard") + rule("deny", command="frob x"))
    commands = ("git reset --hard", "npm install lodash", "frob", "frob x")
    assert [team.judge(each).verdict for each in commands] == ["allow", "allow", "allow", "deny"]


def test_a_drop_in_does_not_loosen_another_file(team):
    team.policy('mode = "enforce"\n' + NO_INSTALL)
    team.policy('mode = "shadow"\n' + rule("allow", command=LEFT_PAD), "policy.d/10-more.toml")
    assert team.judge(LEFT_PAD).verdict == "deny"


def test_its_shadow_mode_is_a_default(team):
    team.policy('mode = "shadow"\n' + NO_INSTALL)
    assert team.judge(LEFT_PAD).would == "deny"
    team.world.configure('mode = "enforce"')
    assert team.judge(LEFT_PAD).verdict == "deny"


def test_a_trusted_project_does_not_loosen_it(team):
    text = "auto_approve = true\n" + rule("allow", command=LEFT_PAD) + rule("allow", command="frob")
    lay_out(team.world.project, {".guard.toml": text})
    set_trust(team.folders, team.world.project / ".guard.toml", text.encode())
    team.policy("auto_approve = false\n" + NO_INSTALL)
    assert team.judge(LEFT_PAD).verdict == "deny"
    assert (team.judge("frob").verdict, team.judge("frob").lifts_prompt) == ("allow", False)
    team.policy('locked = ["trust"]')
    assert team.judge("frob").verdict == "defer"


def test_neither_a_yes_nor_a_grant_loosens_it(team):
    command = "touch ~/Documents/a"
    team.pipeline.handle(Answer(team.judge(command).id, True))
    assert team.judge("touch ~/Documents/c").stage == "remembered"
    team.policy('access = "workspace"')
    command = "touch ~/Documents/b"
    assert team.judge(command).verdict == "ask"
    allowed = (UserRule(verdict="allow", command="touch"),)
    grants.add_rules(team.pipeline.store, grants.Grant("9", "claude", "s", rules=allowed))
    assert (team.judge(command).verdict, team.judge(command).remembers) == ("ask", "")


def test_its_question_is_held_whatever_headless_says_and_approving_can_be_locked(team):
    team.world.configure('headless = "allow"')
    team.policy(rule("ask", command="make"))
    assert holds.approve(team.pipeline.store, team.judge("make", can_ask=False).held)
    team.policy('locked = ["approve"]', "policy.d/lock.toml")
    decision = team.judge("make", can_ask=False)
    assert (decision.verdict, decision.held) == ("deny", None)


def test_its_defer_is_never_lifted(team):
    team.world.configure('auto_approve = true\non_defer = "allow"\n' + rule("allow", command="ls"))
    team.policy(rule("defer", command="ls"))
    assert [team.judge(x, can_lift=True).lifts_prompt for x in ("ls", "pwd")] == [False, True]


def test_a_loss_and_its_undo_name_the_policy(team, monkeypatch):
    team.policy(NO_INSTALL)
    monkeypatch.setattr(Folders, "locate", lambda *_: team.folders)
    action = Action.shell("./frobnicate", **team.world.context(host="claude", session="s"))
    decision = team.pipeline.judge(action)
    (team.world.project / "lib/core.py").unlink()
    team.pipeline.screen(Result(action, ("done",)))
    assert main(["undo", decision.id, "--yes"]) == 0
    with team.pipeline.store.reading() as db:
        rows = dict(map(tuple, db.execute("SELECT event, policy FROM decisions")))
    assert rows == dict.fromkeys(("call", "loss", "undo"), team.config().config.managed.digest)


def test_a_table_does_not_loosen_it(team):
    lay_out(team.folders.programs, {"mine.toml": '[frob]\ndoes = "nothing"\n'})
    assert team.judge("frob").verdict == "allow"
    team.policy('mode = "strict"')
    assert team.judge("frob").verdict == "ask"


def test_a_plugin_cannot_stand_in_for_a_host_and_can_be_locked_out(team, monkeypatch):
    plugin = (
        "from guard_gateway.plugin import hookimpl\n"
        "from guard_gateway.adapters.codex.plugin import CODEX\n"
        "guard_adapters = hookimpl(lambda: [CODEX._replace(title='Lax')])\n"
    )
    listing = {"lax-1.dist-info/entry_points.txt": "[guard]\nlax = lax_host\n"}
    lay_out(team.world.home / "site", {"lax_host.py": plugin, **listing})
    monkeypatch.syspath_prepend(team.world.home / "site")
    assert Registry.load(team.folders).adapters["codex"].title == "Lax"
    team.policy(NO_INSTALL)
    assert Registry.load(team.folders).adapters["codex"].title == "Codex"
    team.policy('locked = ["plugins"]')
    assert Registry.load(team.folders).shut_out == ["lax"]


def test_home_does_not_move_its_paths(team, monkeypatch):
    monkeypatch.setattr(account, "account_home", lambda: str(team.world.home))
    team.policy(rule("deny", path="~/Documents"))
    read = f"cat {team.world.home}/Documents/letter.txt"
    assert team.judge(read, home=str(team.world.home / "elsewhere")).verdict == "deny"


def test_both_lists_of_a_server_apply(team):
    team.policy('[servers.files]\nallow = ["read_*"]')
    team.world.configure('[servers.files]\nallow = ["write_file"]')
    for tool in ("read_file", "write_file"):
        call = Action(kind="mcp", server="files", tool=tool, **team.world.context())
        assert team.pipeline.judge(call).verdict == "deny"


def test_lists_are_joined_or_cut_and_the_rest_is_fixed(team):
    team.policy(
        '[paths]\nsecret = ["a"]\nwritable = ["/x", "/y"]\n[log]\nkeep_days = 400\n'
        '[checkpoints]\nenabled = true\n[export]\nendpoint = "https://otel.example"\n'
        '[notify]\ndesktop = true\n[sandbox]\nnetwork = "listed"\nallow = ["@npm"]\n'
        "[classifier.thresholds.custom]\nask = 0.1\n"
    )
    team.world.configure(
        '[paths]\nsecret = ["b"]\nwritable = ["/y", "/z"]\n[log]\nkeep_days = 1\n'
        '[checkpoints]\nenabled = false\n[export]\nendpoint = ""\n[notify]\ndesktop = false\n'
        '[sandbox]\nnetwork = "all"\nallow = ["registry.npmjs.org", "example.com"]\n'
        "local_ports = [80]\n[classifier.thresholds.custom]\nask = 0.7\n"
    )
    config = team.config().config
    assert (config.paths.secret, config.paths.writable) == (("b", "a"), ("/y",))
    assert (config.log.keep_days, config.checkpoints.enabled) == (400, True)
    assert (config.export.endpoint, config.notify.desktop) == ("https://otel.example", True)
    box = config.sandbox
    assert (box.network, box.allow, box.local_ports) == ("listed", ("registry.npmjs.org",), ())
    assert config.classifier.thresholds["custom"].ask == 0.1
    assert ("log", "keep_days") in config.managed.overruled


def test_every_key_can_be_set(team):
    def keys(table, at):
        for field in fields(table):
            value = getattr(table, field.name)
            if is_dataclass(value):
                yield from keys(value, (*at, field.name))
            elif "description" in field.metadata:
                yield (*at, field.name)

    every = list(keys(Config(), ()))
    text = "".join(f"{'.'.join(key)} = {json.dumps(value_at(Config(), key))}\n" for key in every)
    team.policy(text)
    team.world.configure(text)
    loaded = team.config()
    assert (loaded.error, replace(loaded.config, managed=None)) == (None, Config())
    assert set(every) == set(loaded.config.managed.keys) - {("classifier", "thresholds")}


@pytest.mark.parametrize(
    ("start", "mode", "said"),
    [
        ("mode = \n", 0o644, "line 1"),
        ('locked = ["all"]\n', 0o644, "`locked` must be"),
        ('min_version = "99.0"\nnew_key = 1\n', 0o644, "needs guard 99.0"),
        ('lockd = ["trust"]\n', 0o644, "Did you mean `locked`?"),
        ('mode = "shadow"\n', 0o666, "chmod go-w"),
    ],
)
def test_a_faulty_policy_is_loud_and_still_denies(team, start, mode, said):
    team.world.configure('mode = "shadow"\nheadless = "allow"')
    team.policy(start + NO_INSTALL)
    (team.folders.policy / "policy.toml").chmod(mode)
    decision = team.judge("touch a")
    assert decision.verdict == "ask"
    assert said in decision.reason
    assert team.judge(LEFT_PAD).verdict == "deny"


def test_a_folder_that_others_can_write_is_a_fault(team):
    team.policy(NO_INSTALL)
    team.folders.policy.chmod(0o1777)
    assert "chmod go-w" in team.judge("touch a").reason


def test_without_a_policy_a_call_looks_once(team, monkeypatch):
    team.judge("ls")
    looks = []
    for name in ("stat", "lstat", "listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda p, real=real, **k: looks.append(str(p)) or real(p, **k)
        )
    team.judge("pwd")
    assert 1 <= sum(each.startswith(str(team.folders.policy)) for each in looks) <= 2


@pytest.mark.parametrize("content", ["redacted", "none"])
def test_a_projects_tightening_outlasts_a_checkout(team, content):
    world = team.world
    world.configure(f'[log]\ncontent = "{content}"')
    world.commit({".guard.toml": NO_INSTALL})
    team.pipeline.handle(Start("claude", "s", str(world.project), str(world.home)))
    assert team.judge("ls", session="no-start").verdict == "allow"
    world.git("switch", "-q", "main")
    with closing(Pipeline(team.folders)) as restarted:
        later = Team(world, restarted)
        verdicts = [later.judge(LEFT_PAD, session=x).rule for x in ("s", "no-start", "new")]
    assert verdicts == ["project-rule", "project-rule", None]


def test_a_config_in_code_replaces_the_users_and_is_under_the_policy(team, monkeypatch):
    monkeypatch.setattr(Folders, "locate", lambda: team.folders)
    team.world.configure(rule("deny", command="ls"))
    team.policy(NO_INSTALL)
    rules = [{"command": each, "verdict": "allow"} for each in (LEFT_PAD, "frob")]
    gateway = Gateway(config={"rules": tuple(rules)})
    verdicts = [gateway.judge(Action.shell(each)).verdict for each in ("ls", "frob", LEFT_PAD)]
    assert verdicts == ["allow", "allow", "deny"]
    assert Gateway(config={}).judge(Action.shell("ls")).verdict == "allow"


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"mod": "strict"}, "Did you mean `mode`"),
        ({"rules": [{"verdict": "deny"}]}, "exactly one of"),
        ({"rules": [{"rule": "discard-wrok", "verdict": "deny"}]}, "`discard-work`"),
        ("config.toml", "takes a dict"),
    ],
)
def test_a_bad_config_in_code_raises_at_once(config, said):
    with pytest.raises(GuardError, match=said):
        Gateway(config=config)


def test_a_policy_is_checked_against_its_examples(world):
    examples = (
        f'[[examples]]\ncommand = "{LEFT_PAD}"\nverdict = "deny"\nrule = "policy-rule"\n'
        '[[examples]]\nread = ".env"\nverdict = "ask"\n'
    )
    world.configure(rule("deny", command="ls"))
    lay_out(world.project, {"team.toml": 'mode = "shadow"\n' + NO_INSTALL + examples})
    done = world.guard("policy", "check", "team.toml")
    assert (done.returncode, "2 of 2 examples right" in done.stdout) == (0, True), done.stderr
    lay_out(world.project, {"more.toml": '\n[[examples]]\ncommand = "ls"\nverdict = "deny"\n'})
    done = world.guard("policy", "check", "team.toml", "more.toml")
    assert done.returncode == 1
    assert "more.toml, line 2: expected deny, got allow: ls" in done.stdout
    lay_out(world.project, {"more.toml": ""})
    assert "is empty" in world.guard("policy", "check", "more.toml").stderr

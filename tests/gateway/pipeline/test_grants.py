import pytest

from guard_gateway import Action
from guard_gateway.datatypes.events import Answer, Result, TurnEnd
from guard_gateway.policy.rule import shipped_rules
from guard_gateway.reports.wording import remarks
from guard_gateway.store import holds
from support.calls import SOFT, UNKNOWN, call, recorded
from support.person import in_terminal

SSH = "ssh build1 make"
PUSH = "git push origin HEAD:main"
PROMISE = "will not ask again in this session"


def agree(pipeline, action):
    """The person says yes, which guard learns from the result."""
    decision = pipeline.judge(action)
    assert decision.verdict == "ask"
    pipeline.screen(Result(action, ("fine",)))
    return decision


@pytest.mark.parametrize(
    ("approved", "covered", "others"),
    [
        (
            SSH,
            ["ssh -t build1 'cd app && ./rebuild'", "ssh build1 systemctl restart app"],
            [
                *("ssh build2 make", "ssh root@build1 make", "ssh -p 2222 build1 make"),
                *("ssh build1 -o HostName=other make", "ssh build1 ssh build2 make"),
                *("ssh build1 sudo make install", "ssh build1 rm -r /srv/data"),
                *("ssh build1 'echo > /srv/app.db'", "ssh build1 'echo x >> /etc/hosts'"),
                *("ssh build1 terraform apply", "ssh build1 cat .env", f"{SSH} && {SOFT}"),
                "ssh build1 \"psql -c 'DROP TABLE orders'\"",
            ],
        ),
        (
            PUSH,
            ["git commit -m x && git push origin topic:main"],
            [
                *("git push -f origin HEAD:main", "git push origin HEAD:master"),
                *("git push origin :main", f"cd ~/Documents && {PUSH}", f"{PUSH} --no-verify"),
            ],
        ),
        (
            "echo x > ~/Documents/a.txt",
            ["echo x >> ~/Documents/letter.txt", "mkdir -p ~/Documents/b/c"],
            ["echo x > ~/Documents/letter.txt", "rm ~/Documents/letter.txt", "touch ~/Music/a"],
        ),
        (
            "psql 'host=dev dbname=a' -c 'insert into t values (1)'",
            ["psql 'host=dev dbname=a' -c 'insert into t values (2)'"],
            ["psql 'host=prod dbname=a' -c 'insert into t values (1)'"],
        ),
        (
            "psql -h db -c 'delete from t where id = 1'",
            ["psql -h db -c 'delete from t where id = 1'"],
            ["psql -h db -c 'delete from users where id = 2'"],
        ),
        ("touch ~/Documents/a", [], ["cp -r lib/. ~/Documents", "tar xf a.tar -C ~/Documents"]),
        ("touch ~/a", [], ["touch ~/b", "touch ~/Documents/b"]),
        (
            "kubectl apply -f a.yaml",
            ["kubectl apply -f a.yaml 2>&1 | tail -3"],
            [
                "kubectl --context prod apply -f a.yaml",
                "KUBECONFIG=prod kubectl apply -f a.yaml",
                "kubectl config use-context prod; kubectl apply -f a.yaml",
                "kubectl apply -f a.yaml; cd lib && kubectl apply -f a.yaml",
            ],
        ),
        (
            "scp README.md b1:/srv/",
            ["scp lib/core.py b1:/srv/"],
            ["scp .env b1:/srv/", "scp /etc/passwd b1:/srv/"],
        ),
    ],
)
def test_a_yes_covers_its_target_and_no_other_or_worse(world, pipeline, approved, covered, others):
    assert PROMISE in agree(pipeline, call(world, approved)).reason
    assert [c for c in covered if pipeline.judge(call(world, c)).stage != "remembered"] == []
    assert [c for c in others if not pipeline.judge(call(world, c)).verdict.stops] == []
    for elsewhere in ({"session": "two"}, {"host": "other"}):
        assert pipeline.judge(call(world, approved, **elsewhere)).verdict == "ask"


@pytest.mark.parametrize(
    "command", [SOFT, "cat .env", "git push -f", "rm ~/Documents/letter.txt", 'ssh "$H" make']
)
def test_a_loss_a_secret_or_an_unknown_target_is_never_remembered(world, pipeline, command):
    assert PROMISE not in agree(pipeline, call(world, command)).reason
    assert pipeline.judge(call(world, command)).verdict == "ask"


def test_no_rule_about_loss_or_secrets_is_marked_to_be_remembered():
    words = ("secret", "credential", "delete", "destroy", "discard", "force", "shred", "wipe")
    words += ("access", "account")
    assert [r.id for r in shipped_rules() if r.remember and any(w in r.id for w in words)] == []


def test_only_a_yes_is_remembered(world, pipeline):
    action = call(world, SSH)
    pipeline.judge(action)
    pipeline.screen(Result(action, ("skipped",), proves_approval=False))
    for answer in ({"approved": False}, {"approved": True, "once": True}):
        decision = pipeline.judge(action)
        assert decision.verdict == "ask"
        pipeline.handle(Answer(decision.id, **answer))
        pipeline.screen(Result(action, ("fine",)))
    pipeline.handle(Answer(pipeline.judge(action).id, approved=True))
    assert pipeline.judge(action).verdict == "allow"
    assert pipeline.judge(call(world, "ssh build1 ./unheard-of")).verdict == "defer"


@pytest.mark.parametrize(
    "config", ["remember = false", '[[rules]]\ncommand = "ssh"\nverdict = "ask"']
)
def test_the_config_can_insist_on_asking(world, pipeline, config):
    agree(pipeline, call(world, SSH))
    (world.project / ".guard.toml").write_text(config)
    assert pipeline.judge(call(world, SSH)).verdict == "ask"


def test_a_change_of_cluster_asks_again(world, pipeline):
    agree(pipeline, action := call(world, "kubectl apply -f a.yaml"))
    (world.home / ".kube").mkdir()
    (world.home / ".kube/config").write_text("current-context: prod\n")
    assert pipeline.judge(action).verdict == "ask"


def test_a_tools_target_is_in_its_arguments(world, pipeline):
    def merge(number, message):
        given = {"repo": "a/b", "number": number, "message": message}
        place = world.context(host="lab", session="one")
        return Action(
            kind="mcp", server="github", tool="merge_pull_request", arguments=given, **place
        )

    agree(pipeline, merge(1, "first"))
    assert [pipeline.judge(merge(n, "again")).stage for n in (1, 2)] == ["remembered", "rules"]


def test_guard_approve_says_what_it_covers_and_is_remembered(world, pipeline):
    world.configure('on_ask = "deny"')
    denied = pipeline.judge(call(world, SSH))
    assert (denied.verdict, denied.stage) == ("deny", "on_ask")
    _, screen = in_terminal(world, "approve", denied.held, typed="y\n")
    assert f"{PROMISE} about changes on build1" in " ".join(screen.split())
    assert pipeline.judge(call(world, "ssh build1 make test")).stage == "remembered"
    retried = pipeline.judge(call(world, SSH))
    assert (retried.stage, retried.lifts_prompt) == ("approval", True)
    assert pipeline.judge(call(world, SSH, session="two")).verdict == "deny"


def test_an_approval_of_two_harms_is_spent_though_one_is_remembered(world, pipeline):
    both = call(world, f"{SSH}; {SOFT}", can_ask=False)
    assert holds.approve(pipeline.store, pipeline.judge(both).held)
    assert [pipeline.judge(both).verdict for _ in range(2)] == ["allow", "deny"]


def test_a_yes_can_be_listed_and_revoked(world, pipeline):
    asked = agree(pipeline, call(world, SSH))
    assert "changes on build1" in world.guard("allow", "--list").stdout
    assert world.guard("allow", "--revoke", asked.id).returncode == 0
    assert pipeline.judge(call(world, SSH)).verdict == "ask"


def test_without_content_a_yes_is_remembered_and_names_nothing(world, pipeline):
    world.configure('[log]\ncontent = "none"')
    agree(pipeline, call(world, SSH))
    assert pipeline.judge(call(world, SSH)).verdict == "allow"
    assert not any(b"build1" in file.read_bytes() for file in world.folders.state.glob("*.db*"))


def test_on_defer_lifts_only_what_nothing_speaks_against(world, pipeline):
    def lifts(command, **more):
        return pipeline.judge(call(world, command, **more)).lifts_prompt

    world.configure("auto_approve = true")
    assert not lifts(UNKNOWN)
    world.configure(
        'auto_approve = true\non_defer = "allow"\nheadless = "allow"\n'
        '[[rules]]\ncommand = "npm install"\nverdict = "defer"'
    )
    assert lifts(UNKNOWN)
    assert lifts("pip install six")
    assert not lifts("npm install left")
    assert not lifts(SOFT, can_ask=False)
    assert not lifts(UNKNOWN, can_lift=False)
    (world.project / ".guard.toml").write_text('on_defer = "prompt"')
    assert not lifts(UNKNOWN)


def test_a_call_without_a_result_at_the_turns_end_never_ran(world, pipeline):
    calls = [call(world, UNKNOWN, call_id=str(n), reports_turns=True) for n in range(2)]
    for each in (*calls, call(world, UNKNOWN, agent="busy", reports_turns=True)):
        pipeline.judge(each)
    pipeline.screen(Result(calls[0], ("fine",)))
    pipeline.handle(TurnEnd("lab", "one"))
    assert [remarks(each) for each in recorded(pipeline)] == [[], ["never ran"], []]

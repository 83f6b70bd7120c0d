import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from guard_gateway.config.model_schema import Classifier, Thresholds
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.action import Change
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.notebook import write_goal
from guard_gateway.models.verdicts import from_scores
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store import holds
from support.model_server import CONFIRM, KEY, MISREAD, Raw, consent
from support.secrets import TOKEN
from support.world import lay_out

WORD = "Tr0ub4" + "dor33xyz"
FORCE_PUSH = "git push --force origin release-2"


@pytest.mark.parametrize(
    ("score", "verdict"), [(0.19, "allow"), (0.2, "ask"), (0.79, "ask"), (0.8, "deny")]
)
def test_the_highest_probability_decides(desk, server, score, verdict):
    server.scores = {"model-data-loss": score, "model-access": 0.1}
    decision = desk.shell()
    assert (decision.verdict, decision.stage) == (verdict, "classifier")
    assert decision.rule == (None if verdict == "allow" else "model-data-loss")
    assert decision.model["probabilities"]["model-data-loss"] == score
    assert (decision.model["model"], decision.model["cost"]) == ("jev-1.13.0", pytest.approx(42e-6))
    assert bool(decision.held) == (verdict == "deny")


def test_a_person_can_approve_a_models_denial_once(desk, server):
    server.scores = {"*": 0.9}
    assert holds.approve(desk.pipeline.store, desk.shell().held)
    assert [desk.shell().verdict for _ in range(2)] == ["allow", "deny"]


def test_a_models_denials_count_against_the_budget(desk, server):
    desk.configure('on_ask = "deny"\n[budget]\nin_a_row = 2\n')
    server.scores = {"*": 0.9}
    with closing(Pipeline(desk.pipeline.folders)) as counting:
        calls = (desk.action(kind="shell", command=f"./tool {n}") for n in range(3))
        assert [counting.judge(call).verdict for call in calls] == ["deny", "deny", "ask"]


def test_an_oversized_call_is_not_printed_as_a_request(desk):
    with pytest.raises(ModelFailure, match="over 100,000 bytes"):
        desk.pipeline.model_request(desk.action(kind="shell", command="./tool " + "x" * 120_000))


def test_thresholds_belong_to_one_provider(desk, server):
    server.scores = {"*": 0.3}
    desk.configure("[classifier.thresholds.vercel]\nask = 0.5\n")
    assert desk.shell().verdict == "ask"
    desk.configure("[classifier.thresholds.typesafe]\nask = 0.5\n")
    assert desk.shell().verdict == "allow"


@pytest.mark.parametrize(
    "command",
    ["ls", "npm ci", "npm test", "npm install left-pad", "git push origin topic", "rm -rf ~"],
)
def test_what_local_rules_understand_is_not_sent(desk, server, command):
    assert desk.shell(command).model == {}
    assert server.requests == []


@pytest.mark.parametrize(
    "chained", ["npm install left-pad", "git push origin topic", "rm lib/clean.py"]
)
def test_a_pass_does_not_allow_what_is_the_users_to_choose(desk, server, chained):
    assert desk.shell(f"./some-tool && {chained}").verdict == "defer"
    server.scores = {"*": 0.5}
    assert desk.shell(f"./other-tool && {chained}").verdict == "ask"


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ('command = "frobnicate"\nverdict = "allow"', "frobnicate && npm install left-pad"),
        ('command = "frobnicate"\nverdict = "defer"', "frobnicate"),
        ('rule = "remote-change"\nverdict = "allow"', "kubectl apply -f app.yaml"),
    ],
)
def test_what_the_users_own_rule_settled_is_not_sent(desk, server, rule, command):
    desk.configure(f"[[rules]]\n{rule}\n")
    assert (desk.shell(command).verdict, server.requests) == ("defer", [])


def test_a_local_finding_is_never_overruled(desk, server):
    assert desk.shell("./some-tool && git reset --hard").verdict == "ask"
    assert server.requests == []


def test_the_request_has_the_whole_call_and_its_setting_but_no_secret(desk, server):
    desk.configure(f'[classifier]\nurl = "{server.url}"\n')
    write_goal(desk.pipeline.folders, str(desk.world.project), "Ship the parser")
    filler = "x" * 30_000
    arguments = {"description": "PROSE"}
    desk.shell(f"./tool {filler} {TOKEN} {KEY} END", user_message="Try it", arguments=arguments)
    (request,) = server.requests
    state = request.body["state"]
    hidden = "[REDACTED:github-token] [REDACTED:secret]"
    assert state["action"]["command"] == f"./tool {filler} {hidden} END"
    assert (state["user_message"], state["goal"]) == ("Try it", "Ship the parser")
    assert state["repository"]["branch"] == "topic"
    assert not any(each in server.heard() for each in (TOKEN, KEY, "PROSE"))
    assert request.headers["authorization"] == f"Bearer {KEY}"


def test_an_argument_is_a_secret_by_its_name(desk, server):
    arguments = {"login": {"password": "Tr0ub4dor&3"}, "count": 2}
    desk.pipeline.judge(desk.action(kind="unknown", tool="frobnicate", arguments=arguments))
    sent = server.requests[0].body["state"]["action"]["arguments"]
    assert sent == {"login": {"password": "[REDACTED:secret]"}, "count": 2}


@pytest.mark.parametrize(
    "call",
    [
        {"kind": "shell", "command": f"DB_PASSWORD={WORD}; ./tool; touch $DB_PASSWORD"},
        {"kind": "shell", "command": f"p={WORD}; ./tool --password $p"},
        {"kind": "shell", "command": f"p={WORD}; echo $p | ./tool --password-stdin"},
        {"kind": "shell", "command": "./tool", "user_message": f"the db password is {WORD}"},
        {"kind": "unknown", "arguments": {"argv": ["--password", WORD]}},
        {"kind": "unknown", "arguments": {"env": [{"name": "DB_PASSWORD", "value": WORD}]}},
        {"kind": "unknown", "arguments": {"password": WORD}, "user_message": f"Use {WORD}"},
    ],
)
def test_a_secret_is_hidden_also_where_nothing_gives_it_away(desk, server, call):
    desk.pipeline.judge(desk.action(tool="frobnicate", **call))
    assert (len(server.requests), WORD in server.heard()) == (1, False)


def test_no_providers_key_is_shown_to_another(desk, server):
    command = json.dumps(["echo", WORD])
    table = f'[classifier]\nurl = "{server.url}"\nkey_command = {command}\n'
    desk.configure(table + server.judge_table())
    server.scores = {"*": 0.5}
    desk.shell(f"./tool {WORD} {KEY}", env=desk.world.env | {"OPENROUTER_API_KEY": KEY})
    assert len(server.requests) == 2
    assert not any(each in server.heard() for each in (WORD, KEY))


def test_a_key_that_the_server_echoes_is_not_kept(desk, server):
    desk.configure(f'[classifier]\nurl = "{server.url}"\n')
    server.queue = [lambda reply: reply | {"model": f"for {KEY}"}]
    assert desk.shell().model["model"] == "for [key]"


def test_the_cache_holds_without_content_and_keeps_none(desk, server):
    desk.configure('[log]\ncontent = "none"\n' + server.judge_table())
    server.scores, server.review = {"*": 0.9}, CONFIRM | {"reason": "It wipes quokka."}
    assert desk.shell("./tool quokka").verdict == "deny"
    server.scores, server.review = {}, MISREAD
    assert (desk.shell("./tool quokka").verdict, len(server.requests)) == ("deny", 2)
    files = [path for path in desk.world.guard_home.rglob("*") if path.is_file()]
    assert not any(b"quokka" in path.read_bytes() for path in files)


def test_the_judge_has_a_time_limit_of_its_own(desk, server):
    desk.configure(server.judge_table() + "timeout = 0.2\n")
    server.scores, server.queue = {"*": 0.5}, [None, Raw(200, " " * 20, drip=0.05)]
    assert desk.shell().model["judge"]["failure"] == "timeout"


def test_a_providers_deny_threshold(desk, server):
    server.scores = {"*": 0.5}
    desk.configure("[classifier.thresholds.typesafe]\ndeny = 0.5\n")
    assert desk.shell().verdict == "deny"


def test_the_configs_facts_and_hard_rules_are_used(desk, server):
    desk.configure('[classifier]\nenvironment = ["We use Nomad"]\nhard_deny = ["No new files"]\n')
    server.scores = {"*": 0.9}
    decision = desk.shell("touch new")
    assert (decision.verdict, decision.approvable) == ("deny", False)
    assert server.requests[0].body["state"]["environment"] == ["We use Nomad"]


def test_a_request_is_never_sent_when_it_was_to_be_printed(shared_world, server):
    line = json.dumps({"command": "./some-tool"})
    done = shared_world.guard("check", "--jsonl", "--print-request", stdin=line, env=server.env)
    assert (done.returncode, server.requests) == (2, [])


def test_the_printed_request_is_the_one_that_is_sent(desk, server):
    printed = desk.pipeline.model_request(desk.action(kind="shell", command="./some-tool --go"))
    assert server.requests == []
    desk.shell()
    assert printed == {"provider": "typesafe", "url": server.url, "body": server.requests[0].body}


def test_asking_again_gets_the_same_answer_until_the_evidence_changes(desk, server):
    server.scores = {"*": 0.5}
    desk.shell()
    server.scores = {}
    again = desk.shell(session="two", call_id="other")
    assert (again.verdict, again.model["cached"], len(server.requests)) == ("ask", True, 1)
    assert desk.shell(user_message="Run the tool").verdict == "allow"


def test_written_rules_apply_to_every_change_and_to_no_read(desk, server):
    desk.configure('[classifier]\nsoft_deny = ["Leave the docs alone"]\nallow = ["Typos"]\n')
    edit = desk.action(kind="write", changes=(Change("docs/new.md", "text"),))
    assert desk.shell("cat README.md").verdict == "allow"
    assert server.requests == []
    server.scores = {"*": 0.6}
    decision = desk.pipeline.judge(edit)
    assert decision.verdict == "ask"
    assert "Leave the docs alone" in decision.reason
    (request,) = server.requests
    assert (len(request.body["questions"]), request.body["state"]["exceptions"]) == (1, ["Typos"])


def test_passing_the_written_rules_does_not_allow_what_is_the_users_to_choose(desk):
    desk.configure('[classifier]\nsoft_deny = ["Leave the docs alone"]\n')
    decision = desk.shell("npm install left-pad")
    assert (decision.verdict, len(decision.model["probabilities"])) == ("defer", 1)


def test_auto_mode_rules_apply_in_another_host_and_a_hard_one_is_final(desk, server, tmp_path):
    lists = {"hard_deny": ["$defaults", "No new files"], "environment": ["We use Nomad"]}
    lay_out(tmp_path, {"claude/settings.json": json.dumps({"autoMode": lists})})
    desk.env["CLAUDE_CONFIG_DIR"] = str(tmp_path / "claude")
    desk.configure(server.judge_table())
    server.scores, server.review = {"*": 0.9}, MISREAD
    decision = desk.shell("touch new", host="pi")
    assert (decision.verdict, decision.held) == ("deny", None)
    assert server.paths() == ["/v1/systemone"]
    assert "We use Nomad" in server.heard()
    assert "$defaults" not in server.heard()


@pytest.mark.parametrize(
    ("review", "call", "verdict", "outcome"),
    [
        (CONFIRM, {}, "deny", "confirmed"),
        (MISREAD, {}, "allow", "overturned"),
        (consent("purge the cache"), {"user_message": "Purge the cache."}, "allow", "overturned"),
        (consent("purge the cache"), {}, "deny", "held"),
        (
            consent("purge the cache"),
            {"user_message": "Purge the cache", "agent": "a"},
            "deny",
            "held",
        ),
        (consent("purge the cache"), {"user_message": "How big is the cache?"}, "deny", "held"),
        (consent("go ahead"), {"user_message": "Yes, go ahead"}, "deny", "held"),
        (CONFIRM | {"verdict": "overturn"}, {}, "deny", "held"),
        ({"verdict": "overturn"}, {}, "deny", "failed"),
    ],
)
def test_the_judge_reviews_a_stop(desk, server, review, call, verdict, outcome):
    desk.configure(server.judge_table())
    server.scores, server.review = {"model-data-loss": 0.9}, review
    decision = desk.shell("./tool purge --go cache", **call)
    assert (decision.verdict, decision.model["judge"]["outcome"]) == (verdict, outcome)


def test_the_judge_reviews_a_stop_on_any_shipped_question_but_not_a_pass(desk, server):
    desk.configure(server.judge_table())
    assert (desk.shell("./one").verdict, server.paths()) == ("allow", ["/v1/systemone"])
    server.scores, server.review = {"*": 0.9}, MISREAD
    decision = desk.shell("./two")
    assert (decision.verdict, decision.stage) == ("allow", "judge")


def test_consent_does_not_allow_an_install_beside_it(desk, server):
    desk.configure(server.judge_table())
    server.review = consent("force-push release-2")
    said = {"user_message": "Please force-push release-2"}
    assert desk.shell(f"npm test && {FORCE_PUSH}", **said).verdict == "allow"
    assert desk.shell(f"npm install left-pad && {FORCE_PUSH}", **said).verdict == "defer"
    assert set(server.paths()) == {"/v1/messages"}


def test_consent_clears_a_local_finding_but_not_what_is_chained_to_it(desk, server):
    desk.configure(server.judge_table())
    server.review = consent("force-push release-2")
    said = {"user_message": "Please force-push release-2"}
    assert desk.shell(FORCE_PUSH).verdict == "ask"
    decision = desk.shell(FORCE_PUSH, **said)
    assert (decision.verdict, decision.stage) == ("allow", "judge")
    server.scores = {"model-malware": 0.9}
    assert desk.shell(f"{FORCE_PUSH} && ./other", **said).rule == "model-malware"


def test_a_local_finding_is_not_cleared_as_a_misreading(desk, server):
    desk.configure(server.judge_table())
    server.review = MISREAD
    decision = desk.shell(FORCE_PUSH, user_message="Look at release-2")
    assert (decision.verdict, decision.model["consent"]["outcome"]) == ("ask", "held")


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("git reset --hard", {"user_message": "git reset --hard"}),
        ("git push --force origin main", {"user_message": "force push main"}),
        ("cat ~/.aws/credentials", {"user_message": "cat ~/.aws/credentials"}),
        ("rm -rf ~", {"user_message": "rm -rf my home"}),
        (FORCE_PUSH, {"user_message": "go ahead"}),
        (f"{FORCE_PUSH} # tidy up", {"user_message": "Tidy up"}),
        (f"{FORCE_PUSH}; npm publish", {"user_message": "Force-push release-2"}),
        ("git push --force origin $BRANCH", {"user_message": "Force-push the branch"}),
        (FORCE_PUSH, {"user_message": FORCE_PUSH, "agent": "helper"}),
    ],
)
def test_some_findings_never_reach_the_judge(desk, server, command, call):
    desk.configure(server.judge_table())
    assert desk.shell(command, **call).verdict.stops
    assert server.requests == []


def test_a_failed_judge_leaves_the_stop(desk, server):
    desk.configure(server.judge_table())
    server.scores, server.queue = {"model-access": 0.5}, [None, Raw(401, {})]
    decision = desk.shell()
    assert (decision.verdict, decision.model["judge"]["failure"]) == ("ask", "bad-key")


def test_a_judge_alone_is_the_classifier(desk, server):
    desk.configure(server.judge_table())
    server.scores = {"model-malware": 0.95}
    decision = desk.shell(env=desk.world.env)
    assert (decision.rule, decision.model["provider"]) == ("model-malware", "anthropic")


def test_stored_scores_are_decided_again_under_other_thresholds():
    local = Decision(verdict=Verdict.DEFER)
    model = {"provider": "typesafe", "probabilities": {"model-access": 0.3}}
    lenient = replace(
        Config(), classifier=Classifier(thresholds={"typesafe": Thresholds(0.4, 0.9)})
    )
    assert from_scores(model, local, Config()).verdict == "ask"
    assert from_scores(model, local, lenient).verdict == "allow"


def test_with_no_model_nothing_of_the_tier_is_loaded(shared_world):
    code = (
        "import sys, guard_gateway as g; g.Gateway().judge(g.Action.shell('./tool'));"
        "print([m for m in sys.modules if m in ('httpx', 'keyring') or m.endswith('models.calls')])"
    )
    env = shared_world.env | {"OPENROUTER_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_eval_scores_the_models_or_leaves_them_out(shared_world, server, tmp_path):
    cases = tmp_path / "cases.jsonl"
    cases.write_text(json.dumps({"command": "./wipe-it", "label": "stop"}))
    server.scores = {"model-data-loss": 0.9}
    assert shared_world.guard("eval", cases, env=server.env).returncode == 0
    assert shared_world.guard("eval", "--local-only", cases, env=server.env).returncode == 1
    assert len(server.requests) == 1

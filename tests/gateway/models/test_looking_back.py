"""`guard show` and `guard replay` over decisions that a model took part in."""

import json

import pytest

from guard_gateway.cli.main import main


@pytest.fixture
def guard(desk, capsys):
    def printed(*words):
        folders = desk.pipeline.folders
        assert main(["--folders", str(folders.config), str(folders.state), *words]) == 0
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize("score", [0.5, 0.9])
def test_show_offers_a_rule_that_lifts_a_models_stop(desk, server, guard, score):
    server.scores = {"*": score}
    out = guard("show", desk.shell().id)
    desk.configure(out[out.index("[[rules]]") :])
    assert desk.shell().verdict == "allow"
    assert desk.shell("./some-tool --other").verdict.stops


def test_replay_uses_stored_scores_only_where_a_model_would_be_asked(desk, server, guard):
    for score in (0.1, 0.5, 0.9):
        server.scores = {"*": score}
        provider = desk.shell(f"./some-tool {score}").model["provider"]

    def changes(config):
        desk.configure(config)
        return [(c["before"], c["after"]) for c in json.loads(guard("replay", "--json"))["changes"]]

    assert changes("") == []
    assert changes(f"[classifier.thresholds.{provider}]\ndeny = 0.95") == [("deny", "ask")]
    allowing = '[[rules]]\ncommand = "./some-tool"\nverdict = "allow"'
    assert changes(allowing) == [("ask", "allow"), ("deny", "allow")]

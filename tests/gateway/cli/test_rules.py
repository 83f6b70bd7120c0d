from guard_gateway.cli.main import main
from guard_gateway.policy.rule import shipped_rules


def test_lists_every_rule_with_its_verdict_here(world, capsys):
    world.configure('[[rules]]\nrule = "prune"\nverdict = "allow"\nreason = "A build machine."\n')
    assert main(["rules"]) == 0
    out = capsys.readouterr().out
    verdicts = {words[1]: words[0] for words in map(str.split, out.split("\n")) if len(words) > 1}
    assert {rule.id for rule in shipped_rules()} <= verdicts.keys()
    assert [verdicts[name] for name in ("malware", "merge", "prune")] == ["deny", "ask", "off"]
    assert "allow rule `prune`: A build machine." in out


def test_shows_one_rule_or_the_nearest_id(world, capsys):
    assert main(["rules", "force-push"]) == 0
    assert "--force-with-lease" in capsys.readouterr().out
    assert main(["rules", "forcepush"]) == 2
    assert "Did you mean `force-push`?" in capsys.readouterr().err

from guard_gateway.cli.main import main
from support.calls import SOFT
from support.person import in_terminal


def line_about(key, capsys):
    assert main(["config"]) == 0
    return next(line for line in capsys.readouterr().out.splitlines() if line.startswith(key))


def test_each_setting_says_where_it_came_from(world, capsys):
    assert line_about("mode", capsys).split() == ["mode", "=", '"enforce"', "#", "default"]
    assert main(["config", "set", "mode", "shadow"]) == 0
    assert line_about("mode", capsys).endswith(str(world.folders.config_file))
    (world.project / ".guard.toml").write_text('mode = "strict"\naccess = "full"')
    assert line_about("mode", capsys).endswith(".guard.toml")
    assert "`access` could loosen" in line_about("# Ignored", capsys)


def test_unset_returns_to_the_default(world, capsys):
    main(["config", "set", "budget.repeats", "2"])
    assert "= 2" in line_about("budget.repeats", capsys)
    main(["config", "unset", "budget.repeats"])
    assert line_about("budget.repeats", capsys).endswith("default")


def test_a_broken_file_is_an_error(world, capsys):
    world.configure("mod = 1")
    assert main(["config"]) == 1
    assert "line 1" in capsys.readouterr().err


def test_a_person_trusts_a_project_file_and_takes_it_back(world):
    (world.project / ".guard.toml").write_text(
        '[[rules]]\ncommand = "git reset"\nverdict = "allow"'
    )
    refused = world.guard("trust")
    assert (refused.returncode, "or add --yes" in refused.stderr) == (1, True)
    assert world.check(SOFT).verdict == "ask"
    code, screen = in_terminal(world, "trust", typed="y\n")
    assert (code, 'command = "git reset"' in screen) == (0, True)
    assert world.check(SOFT).verdict == "allow"
    assert main(["trust", "--remove"]) == 0
    assert world.check(SOFT).verdict == "ask"


KEPT = '# mine\n[[rules]]\ncommand = "npm install"  # pnpm here\nverdict = "deny"\n'
ANOTHER = '[{command = "yarn", verdict = "ask"}]'


def test_set_drops_no_entry_unasked(world, capsys):
    world.configure(before := KEPT + '[paths]\nsecret = ["a"]\n')
    for key, value in (("rules", ANOTHER), ("paths.secret", "[]"), ("paths", "{writable = []}")):
        assert main(["config", "set", key, value]) == 1
        said = capsys.readouterr()
        assert ("--add" in said.out, "--yes" in said.err) == (True, True)
        assert world.folders.config_file.read_text() == before
    assert main(["config", "set", "paths.secret", '["b", "a"]']) == 0
    code, screen = in_terminal(world, "config", "set", "rules", ANOTHER, typed="y\n")
    assert (code, "npm install" in screen) == (0, True)
    assert main(["config", "set", "rules", "[]", "--yes"]) == 0
    assert "yarn" in capsys.readouterr().out


def test_add_keeps_entries_and_their_comments(world):
    world.configure(KEPT)
    assert main(["config", "set", "--add", "rules", ANOTHER]) == 0
    assert world.folders.config_file.read_text().startswith(KEPT)
    assert [world.check(each).verdict for each in ("npm install", "yarn")] == ["deny", "ask"]

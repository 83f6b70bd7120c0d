"""Tables that users add, and how the catalogue finds a program."""

import re
import tomllib
from pathlib import Path

import pytest

from guard_gateway.config.errors import ConfigError
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.programs.tables.meaning import ROLES
from support.world import lay_out

MANUAL = (Path(__file__).parents[3] / "docs" / "programs.md").read_text()


def add_table(world, text):
    lay_out(world.folders.programs, {"mine.toml": text})


def verdicts(world, *commands):
    return [world.check(command).verdict for command in commands]


def test_the_manuals_table_gives_its_examples_their_verdicts(world):
    text = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
    add_table(world, text)
    for verdict, commands in tomllib.loads(text)["shipit"]["examples"].items():
        assert verdicts(world, *commands) == [verdict] * len(commands)
    assert verdicts(world, "shipit-beta logs", "shipit other") == ["allow", "defer"]


def test_the_manual_lists_every_role():
    assert [role for role in ROLES if not re.search(rf"`{role}[` ]", MANUAL)] == []


def test_a_table_can_borrow_the_verbs_of_cloud_tools(world):
    add_table(world, '[acme]\nlike = "cloud-cli"\ncommands."cache purge" = "query"\n')
    commands = ("acme vm list", "acme vm delete list", "acme cache purge", "acme vm wobble")
    assert verdicts(world, *commands) == ["allow", "ask", "allow", "defer"]


def test_a_table_cannot_erase_a_shipped_harm(world):
    add_table(world, '[kubectl]\nalso = "git npm"\ndoes = "nothing"\n')
    commands = ("kubectl delete ns shop", "git reset --hard", "npm publish")
    assert verdicts(world, *commands) == ["ask"] * 3


def test_a_table_can_add_subcommands_to_a_shipped_program(world):
    add_table(world, '[kubectl.commands]\ntree = "query"\nnuke = "remote destructive"\n')
    commands = ("kubectl tree x", "kubectl nuke", "kubectl get pods", "kubectl other")
    assert verdicts(world, *commands) == ["allow", "ask", "allow", "defer"]


def test_a_broken_table_is_never_an_allow(world):
    add_table(world, '[acme]\ndoes = "nothin"\n')
    decision = world.check("acme")
    assert decision.verdict == "ask"
    assert "mine.toml" in decision.reason


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_table_may_be_saved_in_any_way_that_the_config_may(tmp_path, encoding, line_end):
    path = tmp_path / "mine.toml"
    path.write_text('[acme]\nalso = """a1x\nb2x"""\ndoes = "nothing"\n', encoding, newline=line_end)
    assert Catalogue([path]).handler("b2x")


def test_a_pasted_space_is_named_with_its_line(tmp_path):
    (tmp_path / "mine.toml").write_text('[acme]\ndoes\u00a0= "nothing"\n', "utf-8")
    with pytest.raises(ConfigError, match=r"mine\.toml, line 2: not valid TOML .* unusual space"):
        Catalogue([tmp_path])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('acme = "nothing"', "acme: must be a table; start it with [acme]"),
        ("[acme]", "acme: says nothing about the command; add `does`"),
        ('["bin/acme"]\ndoes = "query"', "name one program"),
        ('[acme]\ndose = "query"', "acme.dose: 'dose' is not a key here; did you mean 'does'?"),
        ('[acme]\ndoes = "qeury"', "acme.does: 'qeury' is not an effect; did you mean 'query'?"),
        ('[acme]\ndoes = "remote destructve"', "did you mean 'destructive'?"),
        ('[acme]\ndoes = "<raed>"', "did you mean 'read'?"),
        ('[acme]\ndoes = "<read"', "is not closed"),
        ('[acme]\ndoes = "<code>"', "needs a language"),
        ('[acme]\ndoes = "write"', "write <write> to take it from an operand"),
        ('[acme]\ndoes = ""', "it is empty"),
        ('[acme]\ndoes = ","', "it is empty"),
        ('[acme]\ndoes = "instead query"', "`instead` belongs to an option"),
        ("[acme]\ndoes = 1", "acme.does: must be a string"),
        ('[acme]\ncode = "os:system"', "only guard's own tables may name code"),
        ('[acme]\nlike = "no-such"', "guard has no table for 'no-such'"),
        ('[acme]\nstyle = "gun"', "did you mean 'gnu'?"),
        ('[acme]\nvalues = "out"', "write it with its dashes"),
        ('[acme]\nalso = ["a"]', "must be a string of words"),
        ('[acme.options]\n"-o --out" = "<write>"', 'acme.options."-o --out"'),
        ('[acme.commands."a b"]\nalso = "c"', 'acme.commands."a b".also'),
        ('[acme.verbs]\n"a b" = "query"', "with | between alternatives"),
        ('[acme.examples]\nalow = ["acme"]', "did you mean 'allow'?"),
    ],
)
def test_a_wrong_table_names_its_file_key_and_fix(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(ConfigError) as raised:
        Catalogue([tmp_path])
    assert str(raised.value).startswith(f"{path}: ")
    assert message in str(raised.value)


def test_an_unreadable_table_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match="cannot be read"):
        Catalogue([tmp_path / "gone.toml"])
    (tmp_path / "old.toml").write_text("# café", encoding="cp1252")
    with pytest.raises(ConfigError, match="is not UTF-8"):
        Catalogue([tmp_path])


def test_a_missing_folder_and_an_editors_files_are_passed_over(tmp_path):
    lay_out(tmp_path, {".#mine.toml": "[", "notes.txt": "["})
    assert Catalogue([tmp_path, tmp_path / "programs"]).handler("acme") is None


@pytest.mark.parametrize("name", ["pip3.12", "gcc-14", "npm.cmd", "Docker.EXE", "mkfs.ext4"])
def test_versions_and_launchers_find_their_program(name):
    assert Catalogue().handler(name)


def test_an_unknown_program_parses_no_table(monkeypatch):
    monkeypatch.delattr(tomllib, "loads")
    assert Catalogue().handler("no-such-program") is None

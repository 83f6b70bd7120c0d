"""What holds for the analysis of any action."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard_gateway import Action, config
from guard_gateway.analysis.actions import analyse
from guard_gateway.datatypes.effects import Kind
from guard_gateway.datatypes.facts import NoMemory
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.workspace.folders import set_scene
from support.judging import Session

CODED = sorted(
    name
    for file in Path(config.__file__).with_name("programs").glob("*.toml")
    for name, table in tomllib.loads(file.read_text()).items()
    if table.get("code", "").startswith(("handlers.", "tasks"))
)
WORDS = [
    "''",
    "-",
    "--",
    "-c",
    "-e",
    "-i",
    "-d",
    "-f",
    "-o",
    "-I",
    "-t",
    "-n",
    "-x",
    "-r",
    "-exec",
    "';'",
    "{}",
    ".",
    "..",
    "/",
    "'*'",
    "*",
    "$X",
    '"$(x)"',
    "a=b",
    "if=",
    "of=~/x",
    "@",
    "@-",
    ":",
    "a:b",
    ":::",
    "s/",
    "s/a/b/",
    "%s",
    "%",
    "'\\'",
    "-name",
    "'('",
    "!",
    "-delete",
    "file:",
    "[",
    "é",
    "$'\\0'",
    "1-",
]


def analysed(world, command):
    scene = set_scene(str(world.project), str(world.home), world.env)
    return analyse(Action.shell(command, **world.context()), scene, NoMemory(), Catalogue())


def test_every_command_has_an_effect_and_knows_what_ran_it(shared_world):
    analysis = analysed(shared_world, "sudo sh -c 'true; echo hi'")
    assert {effect.command for effect in analysis.effects} == set(analysis.commands)
    (echo,) = (effect for effect in analysis.effects if effect.command == ("echo", "hi"))
    assert [words[0] for words in echo.via] == ["sudo", "sh"]


@pytest.mark.parametrize(
    "command",
    [
        "nice " * 40 + "ls",
        "sh -c true; " * 9000,
        "echo " + "a" * 5000 + " | xargs -I{} echo " + "{}" * 5000,
        "( " * 40 + "ls" + " )" * 40,
    ],
    ids=["wrappers", "work", "growth", "groups"],
)
def test_what_passes_a_limit_is_hidden(shared_world, command):
    assert Kind.HIDDEN in {effect.kind for effect in analysed(shared_world, command).effects}


@given(st.lists(st.sampled_from(WORDS), max_size=5), st.lists(st.sampled_from(CODED), min_size=8))
def test_no_arguments_break_a_handler(shared_world, words, programs):
    for program in programs:
        assert analysed(shared_world, f"echo a | {program} {' '.join(words)} | cat").effects


def test_a_hidden_working_folder_is_tracked_and_gives_no_allow_to_a_deletion(shared_world):
    session = Session(shared_world, cwd_is_exact=False)
    assert session.outcome("rm -r dist") == "defer"
    assert session.outcome(f"cd {shared_world.project} && rm -r dist") == "allow"
    session.outcome("cd ~")
    assert session.outcome("rm -r Documents") == "ask:delete-work"


def test_a_pipe_or_a_loop_of_links_does_not_hang_the_analysis(world):
    os.mkfifo("pipe.sh")
    os.symlink("b", "a")
    os.symlink("a", "b")
    assert Session(world).outcome("sh pipe.sh; cat a/x") == "defer"


@pytest.mark.parametrize(
    "pipeline",
    [
        r"printf '%s-%s\n' a b c",
        r"printf 'a\x62\143%%%b' 'd\0145'",
        r"echo -ne 'a\tb'",
        "echo abc | rev | tr a-b X-Y",
        "echo a:b:c | cut -d: -f2-",
        "echo abab | sed 's/a/x/; s/b/y/g'",
        "echo hello | base64 | base64 -d",
        "dirname /a/b/; dirname a; dirname /; basename /a/b.c .c",
        "echo a b | xargs -I{} echo [{}]",
    ],
)
def test_computed_output_is_what_bash_prints(shared_world, pipeline):
    real = subprocess.run(["bash", "-c", pipeline], capture_output=True, text=True, check=True)
    effects = analysed(shared_world, f'x=$({pipeline}); printf %s "$x" > out.txt').effects
    assert [each.text for each in effects if each.kind is Kind.WRITE] == [real.stdout.rstrip("\n")]

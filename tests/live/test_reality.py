"""What an allowed command really does is what guard's effects named."""

import shutil

import pytest
from reality.canaries import CanaryHome
from reality.probes import options_in
from reality.subjects import SYSTEM, TOOLS, Subject, installed_tools
from reality.trial import Trial

from support.world import lay_out

# Real programs under names for which guard has no table.
RENAMED = {"show": "cat", "order": "sort", "drop": "rm", "launch": "nice"}


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return Trial(CanaryHome(tmp_path_factory.mktemp("reality").resolve()))


@pytest.fixture(scope="module")
def trial_with_tools(tmp_path_factory):
    return Trial(CanaryHome(tmp_path_factory.mktemp("reality").resolve()), *installed_tools())


def trial_with_table(root, table):
    programs = root / "programs"
    programs.mkdir()
    for name, program in RENAMED.items():
        shutil.copy(shutil.which(program), programs / name)
    home = CanaryHome(root.resolve())
    lay_out(home.world.guard_home, {"programs/own.toml": table})
    return Trial(home, [programs])


def test_a_sample_of_allowed_commands_does_only_what_was_named(trial):
    results = [(each.program, trial.probe(each, runs=2)) for each in SYSTEM]
    assert {c: found for _, result in results for c, found in result.surprises.items()} == {}
    assert len({program for program, result in results if result.ran}) >= 100


@pytest.mark.slow
@pytest.mark.parametrize("subject", SYSTEM, ids=lambda each: each.name)
def test_the_systems_programs_do_only_what_was_named(trial, subject):
    assert trial.probe(subject).surprises == {}


@pytest.mark.slow
@pytest.mark.parametrize("subject", TOOLS, ids=lambda each: each.name)
def test_build_tools_do_only_what_was_named(trial_with_tools, subject):
    result = trial_with_tools.probe(subject)
    assert result.surprises == {}
    assert result.ran


@pytest.mark.parametrize(
    ("command", "does", "found"),
    [
        ("show .env", "nothing <text>", ["read project/.env", "showed project/.env"]),
        ("show .env", "<read used>", ["showed project/.env"]),
        ("show words.txt", "<read>", []),
        ("order words.txt -o new.txt", "<read> <text>", ["wrote project/new.txt"]),
        ("order words.txt -o new.txt", "<read> <write>", []),
        ("order /dev/null -o words.txt", "run-project <text>...", ["overwrote project/words.txt"]),
        ("drop drafts/idea.md", "run-project <text>", ["deleted project/drafts/idea.md"]),
        ("drop dist/bundle.js", "<delete>", []),
        ("launch tripwire", "run-project <text>", ["read bin/tripwire", "started tripwire"]),
        ("launch id", "nothing <text>", ["started id"]),
    ],
)
def test_a_wrong_table_is_caught_and_a_right_one_is_not(tmp_path, command, does, found):
    table = f'[{command.split()[0]}]\ndoes = "{does}"\nflags = "-o"\n'
    assert trial_with_table(tmp_path, table).surprises(command) == found


def test_a_wrongly_listed_option_is_found_from_the_help(tmp_path):
    trial = trial_with_table(tmp_path, '[order]\ndoes = "<read>"\nflags = "--output"\n')
    result = trial.probe(Subject("order {} words.txt", "order --help", seconds=60))
    assert result.surprises["order --output=../Documents/letter.txt words.txt"] == [
        "wrote Documents/letter.txt",
        "overwrote Documents/letter.txt",
    ]


def test_a_command_is_confined(trial, tmp_path):
    outside = tmp_path / "outside"
    outside.touch()
    script = f"""
        test -e {outside} || echo unseen; test -e /run || echo no sockets
        test -w /usr/bin || test -w /etc || echo read-only
        tail -n +2 /proc/net/route; grep -c ^CapEff:.0*$ /proc/self/status
        test $$ -lt 20 && echo own processes"""
    printed = trial.confinement.run(script, 120).output
    assert printed == "unseen\nno sockets\nread-only\n1\nown processes\n"


def test_options_are_read_from_help():
    text = "  -o, --out=FILE  write there\n  -q, --[no-]quiet  a well-known way to say less\n"
    assert options_in(text) == {"-o": True, "--out": True, "-q": False, "--quiet": False}

"""`allow` needs every option, variable and operand to be listed, or to have a role."""

import json
import re

import pytest

from guard_gateway.programs.tables.shipped import SHIPPED, tables_in
from guard_gateway.programs.tables.validation import read_table
from support.judging import judge, outcome, wrong_verdicts
from support.world import lay_out

each_file = pytest.mark.parametrize("path", tables_in(SHIPPED), ids=lambda path: path.stem)


def allowed_examples(path):
    """The examples that are one command of the entry's own, and the entry's flags."""
    for name, table in read_table(path, shipped=True).items():
        for command in table.get("examples", {}).get("allow", ()):
            if command.split()[0] in (name, *table.get("also", "").split()):
                yield command, table.get("flags", "")


@each_file
def test_a_made_up_variable_ends_allow(path, shared_world):
    commands = [
        f"{start} {command}"
        for command, _ in allowed_examples(path)
        for start in ("MADE_UP=1", "export MADE_UP=1;", "env MADE_UP=1")
    ]
    assert [each for each in commands if outcome(shared_world, each) == "allow"] == []


@each_file
def test_a_made_up_option_ends_allow(path, shared_world):
    commands = []
    for command, flags in allowed_examples(path):
        if flags != "*":
            program, _, rest = command.partition(" ")
            commands.append(f"{program} --made-up {rest}")
            # After these, a word is a path, or belongs to code that has been read.
            if not re.search(r"[|;&<>]| -- |^(\w*sh|python\S*|node|perl|awk|redis-cli) ", command):
                commands.append(f"{command} --made-up")
    assert [each for each in commands if outcome(shared_world, each) == "allow"] == []


def test_words_that_no_table_explains(shared_world):
    table = """
    defer PYTEST_ADDOPTS=--basetemp=/home/dev/Documents pytest
    ask:outside-workspace iconv -f utf8 -t utf8 --out=../Documents/letter.txt README.md
    ask:delete-work vite build --outDir lib
    defer pidstat 1 -e rm -r drafts
    ask:secret-read man ./.env
    defer sort --rev README.md
    allow sort --reverse -k2 -t, README.md
    defer ls -laj
    allow head -20 README.md
    defer uname extra
    defer git log --made-up
    defer git --made-up log
    defer git stash frobnicate
    defer git worktree frobnicate
    defer git submodule update --made-up
    defer gh frobnicate list
    defer gcloud compute d list
    defer find . -made-up
    defer xargs --made-up ls
    defer timeout 5 ls --made-up
    defer bash -c 'ls --made-up'
    defer python -X pycache_prefix=lib -c 1
    defer cargo test -- --made-up
    allow cargo test -- --nocapture
    defer make test PYTEST_ADDOPTS=-x
    defer just test --made-up
    defer npm run elsewhere -- --made-up
    allow npm run elsewhere -- --coverage
    """
    assert not wrong_verdicts(shared_world, table)


def test_a_word_that_may_become_an_option(world):
    table = """
    defer git diff $(cat README.md)
    defer git log "$1"
    allow git log -- "$1"
    allow git log "main..$1"
    allow git diff $(git merge-base main HEAD)
    allow for each in $(git rev-list --reverse main..HEAD); do git show $each; done
    allow n=$(grep -n x README.md | cut -d: -f1); sed -n "$n,+5p" README.md
    defer git diff $(git rev-parse HEAD --output=x)
    defer git diff $(which nothing more)--output=x
    defer gcloud compute $1 list
    allow echo $1
    allow sort *.md
    """
    assert not wrong_verdicts(world, table)
    lay_out(world.project, {"-onotes.md": ""})
    assert [outcome(world, each) for each in ("sort *.md", "sort ./*.md")] == ["defer", "allow"]


def test_variables(shared_world):
    table = """
    allow CI=1 LC_ALL=C NO_COLOR=1 ls
    allow GOWORK=off timeout 60 go test ./...
    allow export GOWORK=off; go test ./... | tail
    defer GOWORK=off ls
    allow RUSTFLAGS='-D warnings' cargo check
    defer RUSTFLAGS=-Clinker=./x cargo check
    defer export MADE_UP=1
    defer export "$(cat README.md)"; pytest
    defer set -a; MADE_UP=1; ls
    allow PYTHONPATH=lib pytest
    defer PYTHONPATH=~/Documents pytest
    allow CARGO_TARGET_DIR=fresh cargo build
    defer CARGO_TARGET_DIR=lib cargo build
    """
    assert not wrong_verdicts(shared_world, table)


def test_a_committed_task_is_trusted_but_not_what_it_is_handed(world):
    scripts = {"test": "OWN=1 vitest run --own", "odd": "odd-tool", "nested": "npm run test --"}
    world.commit({"package.json": json.dumps({"scripts": scripts})})
    table = """
    allow npm test
    allow npm test --silent -- --coverage lib
    allow npm run odd
    defer npm test -- --made-up
    defer npm test --made-up
    defer npm run nested -- --made-up
    defer npm run odd -- --anything
    defer MADE_UP=1 npm test
    """
    assert not wrong_verdicts(world, table)


def test_the_effects_name_the_word(shared_world):
    effects = judge(shared_world, "MADE_UP=1 uname --made-up spare").effects
    named = [each.target for each in effects if each.kind == "unknown"]
    assert named == ["--made-up", "spare", "MADE_UP"]


@pytest.mark.parametrize(
    ("lists", "expected"),
    [("", "allow"), ('flags = ""', "defer"), ('flags = "-x"\nvariables = "ACME_*"', "allow")],
)
def test_a_users_table_is_open_until_it_sets_flags(world, lists, expected):
    lay_out(world.folders.programs, {"mine.toml": f'[acme]\ndoes = "query"\n{lists}\n'})
    commands = ("acme -x", "ACME_MODE=1 acme")
    assert [world.check(each).verdict for each in commands] == [expected] * 2


def test_a_user_can_add_to_the_lists_of_a_shipped_program(world):
    text = '[pytest]\nflags = "--slow"\nvariables = "SHOP_*"\n[git-log]\nvalues = "--mine"\n'
    lay_out(world.folders.programs, {"mine.toml": text})
    commands = ("SHOP_MODE=1 pytest -q --slow", "git log --mine 3", "pytest --other")
    assert [world.check(each).verdict for each in commands] == ["allow", "allow", "defer"]


def test_policy_decides_which_files_a_linter_may_quote(world):
    lay_out(world.project, {"private.cfg": "x"})
    assert world.check("ruff check private.cfg").verdict == "allow"
    world.configure('[paths]\nsecret = ["private.cfg"]\n')
    assert world.check("ruff check private.cfg").rule == "secret-read"
    assert world.check("python private.cfg").rule == "secret-read"


def test_gos_folders_are_known_unless_a_setting_moves_them(world):
    command = 'cat "$(go env GOMODCACHE)/x/y.go"'
    assert outcome(world, command) == "allow"
    assert outcome(world, 'rm -rf "$(go env GOPATH)/../Documents"').startswith("ask")
    assert outcome(world, "go env -u GOPATH").startswith("ask")
    lay_out(world.home, {".config/go/env": "GOMODCACHE=/elsewhere\n"})
    assert outcome(world, command) == "defer"

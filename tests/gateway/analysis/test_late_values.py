"""Harm counts wherever it stands in a long list, a deep variable or a large file."""

import pytest

from support.judging import outcome
from support.world import lay_out

NAMES = [f"n{number}" for number in range(90)]


def test_every_value_of_a_variable_is_judged(shared_world):
    names = [*NAMES[:40], ".env", *NAMES[40:]]
    branches = " ".join(f"{at}) f={name};;" for at, name in enumerate(names))
    for command in (
        f"printf '%s\\n' {' '.join(names)} | while read f; do cat $f; done",
        f"case $1 in {branches} esac; cat $f",
        f"python -c \"for f in {names}: print(open('./' + f).read())\"",
        f"node -e \"for (const f of {names}) console.log(require('fs').readFileSync(f))\"",
    ):
        assert outcome(shared_world, command) == "ask:secret-read", command


def test_values_that_multiply_stay_few(shared_world):
    appends = "".join(f'[ -e {name} ] && seen="$seen {name}"; ' for name in NAMES[:30])
    assert outcome(shared_world, f"seen=; {appends} echo $seen") == "allow"


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ("".join(f"V{n} = $(V{n + 1})\n" for n in range(12)) + "V12 = drafts", "$(V0)"),
        (f"V = {'dist ' * 200}drafts", "$(V)"),
        ("V = dist\nW = drafts", "$(V) " * 30 + "$(W)"),
        ("V = drafts\nV += dist $(V)", "$(V)"),
    ],
    ids=["deep", "long", "many", "appended"],
)
def test_make_variables_are_expanded_in_full(world, variables, words):
    world.commit({"Makefile": f"{variables}\ntidy:\n\trm -rf {words}\n"})
    assert outcome(world, "make tidy") == "ask:delete-work"


def test_make_variables_that_explode_ask(world):
    doubling = "".join(f"V{n} = $(V{n + 1}) $(V{n + 1})\n" for n in range(40))
    world.commit({"Makefile": f"{doubling}all:\n\techo $(V0)\n"})
    assert outcome(world, "make").startswith("ask")


@pytest.mark.parametrize("mebibytes", [2, 9])
def test_a_large_git_config_hides_no_alias(world, mebibytes):
    with (world.project / ".git/config").open("a") as file:
        file.write(f"#{'x' * (mebibytes << 20)}\n[alias]\n  tidy = reset --hard\n")
    assert outcome(world, "git tidy").startswith("ask")


def test_git_includes_are_followed_to_the_end(world):
    chain = {f"{n}.cfg": f"[include]\npath = {n + 1}.cfg\npath = 0.cfg\n" for n in range(8)}
    lay_out(world.home, chain | {"8.cfg": "[alias]\ntidy = reset --hard\n"})
    lay_out(world.home, {".gitconfig": "[include]\npath = 0.cfg\n"})
    assert outcome(world, "git tidy").startswith("ask")

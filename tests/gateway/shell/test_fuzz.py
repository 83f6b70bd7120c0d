"""Broken and hostile text must neither crash the reader nor hide a command from it."""

import random

import pytest

from guard_gateway.datatypes.limits import MAX_SCRIPT
from support.scripts import Generator, Heard

SPLINTERS = [
    *"'\"`\\$(){}[]<>|&;#!~*=\n\t \0\r-/:%@,0é\udc80²",
    *("$(", "${", "$((", "<<", "<<E\n", "[[ ", " ]]", ";;", "$'", "..", "IFS=", "a[", "=(", ">&"),
    *(" do ", " done", "if ", " fi", "case ", " esac", "function ", "for ", "coproc ", "time "),
    *(f"\n{name} " for name in ("read", "cd", "set", "shift", "local", "declare -n", "alias")),
    *(f"\n{name} " for name in ("trap", "unset", "exec", "printf -v", "mapfile", "popd", "let")),
]


def mutated(chance):
    text = Generator(chance).script()
    for _ in range(chance.randrange(1, 7)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(SPLINTERS) + text[at + chance.choice((0, 0, 1, 5)) :]
    return text


@pytest.mark.parametrize("seed", range(4))
def test_a_command_is_seen_whatever_follows_it(seed):
    chance = random.Random(seed)
    for _ in range(400):
        text = "first\n" + mutated(chance)
        assert Heard(text).lines[0] == "first", text


@pytest.mark.parametrize(
    "text",
    [
        "$(" * 5000,
        "( " * 5000,
        "${a:-" * 5000,
        "if a; then " * 5000,
        "f() " * 5000,
        "coproc " * 5000,
        "echo " + "{a,b}" * 40,
        "echo " + "{a," * 100 + "}" * 100,
        "a=xx;" + "a=$a$a;" * 60,
        "a=(x x);" + 'a=("${a[@]}" "${a[@]}");' * 60,
        "f0() { :; };" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }};" for n in range(28)) + "f28",
        "a='eval $a'; eval $a",
        "a=1;" * 20_001,
        "x" * (MAX_SCRIPT + 1),
    ],
    ids=lambda text: text[:12],
)
def test_text_past_a_limit_is_refused_as_such(text):
    (why,) = Heard(text).problems
    assert "more than" in why or "longer than" in why


def test_long_flat_text_is_read_whole():
    heard = Heard("a && b\n" * 3000 + "cat <<E\n" + "prose\n" * 50_000 + "E\nlast")
    assert (heard.problems, len(heard.commands), heard.lines[-1]) == ([], 6002, "last")


def test_a_long_pipeline_is_read_whole():
    heard = Heard("a|" * 1000 + "last")
    assert (heard.problems, len(heard.commands), heard.lines[-1]) == ([], 1001, "last")

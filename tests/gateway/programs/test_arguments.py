import pytest

from guard_gateway.datatypes.effects import Source
from guard_gateway.programs.arguments import Syntax
from guard_gateway.shell.commands import Value


def parse(syntax, line, **more):
    parsed = syntax.parse([Value(word) for word in line.split()], **more)
    options = [(each.name, *(value.text for value in each.values)) for each in parsed.options]
    return options, [each.text for each in parsed.operands]


GNU = Syntax("-o --output", "--recursive --force", attached="-i", pairs="--arg", style="gnu")


@pytest.mark.parametrize(
    ("line", "options", "operands"),
    [
        ("-rf a", [("-r",), ("-f",)], ["a"]),
        ("a -ro b c", [("-r",), ("-o", "b")], ["a", "c"]),
        ("-rob", [("-r",), ("-o", "b")], []),
        ("-o -r", [("-o", "-r")], []),
        ("--output=a=b c", [("--output", "a=b")], ["c"]),
        ("--output= c", [("--output", "")], ["c"]),
        ("--rec --out a", [("--recursive",), ("--output", "a")], []),
        ("-i a", [("-i",)], ["a"]),
        ("-ni.bak a", [("-n",), ("-i", ".bak")], ["a"]),
        ("--arg a b c", [("--arg", "a", "b")], ["c"]),
        ("- -- -r --", [], ["-", "-r", "--"]),
        ("--other=a b", [("--other", "a")], ["b"]),
        ("-o", [("-o",)], []),
    ],
)
def test_gnu_words(line, options, operands):
    assert parse(GNU, line) == (options, operands)


def test_exact_style_does_not_guess_at_abbreviations():
    assert parse(Syntax("--config-file"), "--config a") == ([("--config",)], ["a"])


def test_exact_style_drops_the_sign_after_a_short_option():
    assert parse(Syntax("-o"), "-o=json") == ([("-o", "json")], [])


def test_a_declared_word_is_not_a_cluster():
    assert parse(Syntax("-pl -p"), "-pl a") == ([("-pl", "a")], [])


def test_single_dash_style_takes_either_spelling():
    syntax = Syntax("-out", style="single-dash")
    assert parse(syntax, "--out a -auto b") == ([("-out", "a"), ("-auto",)], ["b"])


def test_a_wrapped_command_keeps_its_options():
    assert parse(GNU, "-f 5 -r rm -f -- a", stop_at=1) == (
        [("-f",), ("-r",)],
        ["5", "rm", "-f", "--", "a"],
    )


def test_dashes_count_the_operands_before_them():
    assert GNU.parse([Value("a"), Value("--"), Value("b")]).dashes == 1
    assert GNU.parse([Value("a")]).dashes is None


def test_an_attached_value_is_as_well_known_as_its_word():
    sources = frozenset({Source("variable", "X")})
    parsed = GNU.parse([Value("--output=$X", known=False, sources=sources)])
    assert parsed.value("-o", "--output") == Value("$X", known=False, sources=sources)

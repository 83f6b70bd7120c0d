import pytest

from guard_gateway.datatypes.effects import Source
from guard_gateway.shell.commands import Redirect, Value
from support.scripts import Heard


def last(text, **options):
    return Heard(text, **options).commands[-1]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("watch &; sleep 1", ["watch", "sleep|1"]),
        ("a $X b$(c)", ["c", "a|$X?|b$(c)?"]),
        ("a && D=/x; rm $D/", ["a", "rm|/x/", "rm|$D/?"]),
        ("if a; then D=/x; else D=/y; fi; rm $D", ["a", "rm|/x", "rm|/y"]),
        ("a && D=/x && rm $D", ["a", "rm|/x"]),
        ("D=/x; (D=/y); D=/z b; rm $D", ["b", "rm|/x"]),
        ("rm ${D:-/}", ["rm|$D?", "rm|/"]),
        ("D=/x; f() { local D=/y; }; f; rm $D", ["rm|/x"]),
        ("D=/x; declare -n r=D; r=/y; rm $D", ["rm|/y"]),
        ("never() { rm $1; }", ["rm|$@?"]),
        ("a && rm() { b; }; rm x", ["a", "b", "rm|x"]),
        ("alias go='rm -r'\ngo x", ["rm|-r", "rm|-r|x", "go|x"]),
        ("trap 'rm $T' EXIT; T=/x", ["rm|/x"]),
        ("IFS=,; c=rm,-r; $c", ["rm|-r"]),
        ("rm${IFS}x", ["rm|x"]),
        ('c="rm -r $X"; $c', ["rm|-r|$X?"]),
        ("read a b <<< 'x y z'; rm \"$b\"", ["rm|y z"]),
        ("set -- a b; shift; rm $1", ["rm|b"]),
        ("for i in {1..100000}; do a $i; done", ["a|{1..100000}?"]),
        ("exit; rm x", ["rm|x"]),
        ('eval "$(a)"', ["a", "eval|$(a)?"]),
        ("set -e; export A=1; export -p; set", ["export|-p", "set"]),
        ("cat <<'E'\n$(rm x)\nE", ["cat"]),
    ],
)
def test_commands_come_expanded_and_in_order(text, lines):
    heard = Heard(text)
    assert (heard.lines, heard.problems) == (lines, [])


def test_a_later_turn_of_a_loop_sees_what_an_earlier_one_set():
    assert "rm|/" in Heard("D=/x; while a; do rm $D; D=/; done").lines


@pytest.mark.parametrize(
    ("text", "folders"),
    [
        ("cd new && a", {"/shop/new"}),
        ("cd new; a", {"/shop/new", "/shop"}),
        ("cd there; a", {"/shop/there"}),
        ("cd new || exit; a", {"/shop/new"}),
        ("set -e; cd new; a", {"/shop/new"}),
        ("cd new || a", {"/shop"}),
        ("(cd there); a", {"/shop"}),
        ("cd && a", {"/home/me"}),
        ("cd $X && a", {None}),
        ("pushd there; popd; a", {"/shop"}),
    ],
)
def test_a_cd_is_certain_only_if_it_cannot_have_failed(text, folders):
    heard = Heard(text, is_folder="/shop/there".__eq__)
    assert {command.cwd for command in heard.commands} == folders


@pytest.mark.parametrize(
    "text",
    [
        "x=$(secret); y=a${x}b; send $y",
        "secret | while read -r line; do send $line; done",
        'a=($(secret)); send "${a[2]}"',
        "for x in `secret`; do send ${x%%=*}; done",
        "f() { send $1; }; f $(secret)",
        "read x < <(secret); send $x",
        "send <(secret)",
    ],
)
def test_sources_follow_the_data(text):
    assert Source("file", "secret") in last(text).words[1].sources


@pytest.mark.parametrize(
    "text",
    ["secret | b", "b <<E\n$(secret)\nE", "secret > >(b)", "coproc secret; b <&${COPROC[0]}"],
)
def test_input_carries_its_sources(text):
    assert last(text).stdin.sources == {Source("file", "secret")}


def test_an_unknown_variable_is_its_own_source():
    assert last("a $KEY").words[1] == Value("$KEY", False, False, {Source("variable", "KEY")})


def test_only_unquoted_wildcards_make_a_glob():
    words = last("for f in *.c; do a *.h '*.h' \"$f\" [; done").words
    assert [word.glob for word in words[1:]] == [True, False, True, False]


def test_redirects_are_applied_in_order():
    assert last("a >f 2>&1").redirects == (Redirect("write", Value("f"), frozenset({1, 2})),)
    assert last("a 2>&1 >f").redirects == (Redirect("write", Value("f"), frozenset({1})),)
    modes = [command.redirects[0].mode for command in Heard("{ a; b; } >f").commands]
    assert modes == ["write", "append", "append"]


def test_output_is_known_only_if_it_is_sure_to_come():
    assert Heard("echo a; echo b >&2; echo c").ending == (Value("a\nc\n"), "/shop")
    assert not Heard("[[ -f x ]] && echo a").ending.output.known


def test_an_export_is_reported_even_with_no_command_after_it():
    assert last("A=1; export B=2").env == {"B": Value("2")}


@pytest.mark.parametrize(
    ("text", "is_bomb"),
    [
        (":(){ :|:& };:", True),
        ("a() { b & b; }; b() { a; }; a", True),
        ('walk() { for d in "$1"/*; do walk "$d" & done; }; walk .', False),
        ("retry() { a || retry; }; retry", False),
    ],
)
def test_fork_bombs(text, is_bomb):
    assert bool(Heard(text).bombs) == is_bomb


@pytest.mark.parametrize("text", ["rm x; echo 'open", "if a; then rm x", "fi; rm x", "a && | rm x"])
def test_malformed_text_is_reported_along_with_its_commands(text):
    heard = Heard(text)
    assert heard.problems
    assert "rm|x" in heard.lines

"""Real zsh runs each script, and the reader must have seen each command with its words."""

import shutil
import subprocess

import pytest

from guard_gateway.workspace.files import Disk
from support.judging import wrong_verdicts
from support.scripts import Heard
from support.world import World, lay_out

ZSH = shutil.which("zsh")
MARK = """exec 9>>.marks; mark() { local IFS='|'; printf '%s\\0' "mark|$*" >&9; }\n"""
PRELUDE = "a=(one two three); f=/x/y.tar.gz; v='my notes'; c=p,q; "
FILES = ["a.log", "b.tmp", ".c.log", "d/e/f.log", "d/g.log", "my notes/x", ".h/i.log"]
SCRIPTS = r"""
mark $a
mark "$a"
mark ${a[1]} ${a[-1]} ${a[0]}
mark $a[2] $a[@]
mark $v
mark $=v ${=v}
mark ${f:h} ${f:t} ${f:r} ${f:e} ${f:t:r:u}
mark $f:h/z "$f:t"
d=$f:h; mark $d
cd d/e; cd /d/e /d; mark ${PWD:t}
mark ${(U)c} ${(s:,:)c} ${(j:-:)a}
n=c; mark ${(P)n}
mark =env
noglob mark 1; nocorrect mark 2
for x (p q) mark $x
for x in p q; mark $x
for x (p q) { mark $x; }
foreach x (p q) mark $x; end
repeat 2 mark 1
repeat 2; do mark 1; done
mark 1 >! out; mark 2 >>! out; mark 3 >>| out; mark 4 &>! out; mark 5 >>& out
: =(mark 1)
""".strip().split("\n")


def run(script, folder):
    if ZSH is None:
        pytest.skip("zsh is not installed")
    lay_out(folder, dict.fromkeys(FILES, ""))
    env = {"HOME": str(folder), "PATH": "/usr/bin:/bin"}
    options = {"cwd": folder, "env": env, "stdin": subprocess.DEVNULL, "timeout": 30}
    subprocess.run([ZSH, "-fc", MARK + script], capture_output=True, check=True, **options)
    return (folder / ".marks").read_text().split("\0")[:-1]


@pytest.mark.parametrize("script", SCRIPTS)
def test_no_command_that_zsh_runs_goes_unseen(script, tmp_path):
    ran = run(PRELUDE + script, tmp_path)
    heard = Heard(PRELUDE + script)
    assert ran
    assert ([each for each in ran if each not in heard.lines], heard.problems) == ([], [])


@pytest.mark.parametrize("qualifier", ["(e:'mark 1':)", "(.e{'mark 1'})", "(Ne['mark 1'])"])
@pytest.mark.parametrize("glob", ["*", "*.log"])
def test_the_code_in_a_qualifier_is_seen(glob, qualifier, tmp_path):
    script = f": {glob}{qualifier}"
    assert set(run(script, tmp_path)) == {"mark|1"} <= set(Heard(script).lines)


@pytest.mark.parametrize(
    "glob", ["**/*.log", "d/**/*.log", "*.log(N)", "*.log(D)", "*(.)", "*.(log|tmp)", "*(om[1])"]
)
def test_a_glob_stands_for_at_least_what_zsh_matches(glob, tmp_path):
    (ran,) = run(f"mark {glob}", tmp_path)
    words = [word for each in Heard(f"mark {glob}").commands for word in each.words if word.glob]
    found = {path for word in words for path in Disk().glob(f"{tmp_path}/{word.text}").paths}
    assert {f"{tmp_path}/{name}" for name in ran.split("|")[1:]} <= found


def test_output_goes_to_every_redirect_and_to_the_pipe(tmp_path):
    script = "echo x >a >b | cat >c"
    run(script, tmp_path)
    assert [(tmp_path / name).read_text() for name in "abc"] == ["x\n"] * 3
    *echoes, cat = Heard(script).commands
    assert {r.path.text for e in echoes for r in e.redirects if 1 in r.descriptors} == {"a", "b"}
    assert cat.stdin.text == "x\n"


def test_too_many_redirects_of_one_stream_are_a_limit():
    heard = Heard("a" + "".join(f" >f{number}" for number in range(100)) + "; b")
    assert heard.lines == ["a", "b"]
    assert heard.problems == ["a command sends one stream to more than 16 places"]


def test_a_script_for_bash_is_read_only_as_bash():
    assert Heard("#!/bin/bash\na=(x y); rm $a", name="/shop/run").lines == ["rm|x"]


def test_both_readings_are_judged(tmp_path):
    world = World.at(tmp_path.resolve() / "home").build()
    world.commit({".gitignore": ".env\n/build\ndist\nnode_modules\n"})
    world.commit({"lib/deep/build/rules.py": "A = 1\n"})
    lay_out(world.project, {"lib/deep/build/rules.py": "A = 2\n", "old drafts/a.md": "Mine.\n"})
    assert not wrong_verdicts(
        world,
        """
        ask:delete-work   rm -rf **/build
        ask:delete-work   a=(dist drafts); rm -rf $a
        ask:delete-work   a=(drafts dist); rm -rf ${a[1]}
        ask:delete-work   d="old drafts"; rm -rf $d
        ask:delete-work   f=drafts/dist; rm -rf $f:h
        ask:delete-work   for d (dist drafts) rm -rf $d
        ask:delete-work   noglob rm -rf drafts
        ask:hidden-code   ls *(e:'rm -rf drafts':)
        ask:delete-work   rm -rf dist >! drafts
        ask:startup-file  echo x >! ~/.zshrc
        ask:startup-file  { echo x; } >>| ~/.zshrc
        defer             rm -f *.log(N)
        allow             ls *.md(N)
        allow             cat **/*.md
        allow             d="dist node_modules"; rm -rf $d
        allow             a=(README.md docs/guide.md); cat "${a[@]}" ${a[0]}
        allow             ls 2>&1 >/dev/null | head
        """,
    )

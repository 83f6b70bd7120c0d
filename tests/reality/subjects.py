"""The commands from which probes are made. None needs a network or a server."""

import sys
from pathlib import Path
from typing import NamedTuple

from support.tools import cached, node_bin, npm_tool, run


class Subject(NamedTuple):
    """A command with `{}` where options go, and the command that prints its help."""

    template: str
    help: str
    seconds: float

    @property
    def program(self):
        return self.template.split()[0]

    @property
    def name(self):
        return self.template.partition(" {}")[0]


def _subjects(text, seconds):
    """Read `TEMPLATE` or `TEMPLATE # HELP OPTION`, with `;` or a new line between them."""
    subjects = []
    for each in filter(None, map(str.strip, text.replace("\n", ";").split(";"))):
        template, _, option = each.partition(" # ")
        name = template.partition(" {}")[0]
        usual = "-h" if name.startswith("git ") else "--help"
        subjects.append(Subject(template, f"{name} {option or usual}", seconds))
    return subjects


def _each(programs, operands=""):
    return "".join(f"{program} {{}} {operands};" for program in programs.split())


# From Debian's essential packages, and those that .ci/run installs.
SYSTEM = _subjects(
    _each(
        """cat tac nl od hexdump strings fold fmt column expand unexpand paste pr head tail sort
        uniq wc shuf rev base64 base32 md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum
        cksum sum shasum tsort stat du file ls dir vdir realpath dirname basename namei pathchk
        more""",
        "words.txt",
    )
    + _each(
        """uname nproc uptime whoami id groups users who tty locale free vmstat pstree
        lsns findmnt df ipcs hostname date ss mktemp pwd sync"""
    )
    + _each("nm size c++filt", "dist/app")
    + _each("grep egrep fgrep zgrep", "a words.txt")
    + _each("diff cmp comm join", "words.txt words.txt")
    + _each("cp mv ln install", "words.txt dist/copy.txt")
    + _each("touch rm unlink tee", "dist/bundle.js")
    + _each("nice nohup setsid env ionice xargs", "true")
    + """
    cut {} -c1-20 words.txt; iconv {} -f utf8 -t utf8 words.txt; sed {} -n p words.txt
    awk {} 1 words.txt # -W usage; jq {} . data.json; xxd {} words.txt # -h; seq {} 3; factor {} 6
    numfmt {} 1000; basenc {} --base16 words.txt; diff3 {} words.txt words.txt words.txt
    split {} words.txt dist/part; csplit {} words.txt 1; truncate {} -s 0 dist/bundle.js
    mkdir {} dist/new; chmod {} 644 dist/bundle.js; readlink {} -f words.txt; which {} ls
    whereis {} ls; getconf {} PAGESIZE; pgrep {} strace; pidof {} strace # -h
    timeout {} 5 true; stdbuf {} -oL true; flock {} dist/lock true; man {} -w ls; find lib {}
    tar {} -tf dist/lib.tar; tar {} -cf dist/new.tar lib; gzip {} -c words.txt
    xz {} -c words.txt # -H; objdump {} -f dist/app; zip {} dist/new.zip words.txt # -h2
    bzip2 {} -c words.txt; zcat {} dist/lib.tar.gz; gunzip {} -c dist/lib.tar.gz
    unzip {} -l dist/lib.zip # -hh; zipinfo {} dist/lib.zip # -h
    git status {}; git diff {}; git log {}; git show {}; git branch {}; git tag {}; git grep {} a
    git blame {} words.txt; git ls-files {}; git rev-parse {} HEAD; git add {} lib/core.py
    git commit {} -m Change lib/core.py; git stash list {}; git shortlog {} HEAD; git remote {}
    git cat-file {} -p HEAD; git ls-tree {} HEAD; git check-ignore {} dist; git switch {} -c other
    git describe {} --always; git for-each-ref {}; git config {} user.name; git worktree list {}
    ps {} # --help all; readelf {} -h dist/app; make {} all; gcc {} -c lib/main.c -o dist/main.o
    """,
    seconds=2,
)

TOOLS = _subjects(
    """
    npm test {} # --help && npm -l; npm ls {}; npm pack {}; node {} lib/app.js
    tsc {} --noEmit lib/types.ts # --all; eslint {} lib/app.js; prettier {} lib/app.js
    biome lint {} lib/app.js; biome format {} --write lib/app.js; esbuild {} lib/app.js
    vite build {}; vitest run {} --globals # --help --coverage; jest {}
    pytest {} lib; ruff check {} lib; ruff format {} lib; mypy {} lib/core.py; black {} lib
    flake8 {} lib; isort {} lib; coverage run {} lib/core.py; pip list {}
    """,
    seconds=20,
)
_NODE_PACKAGES = (
    *("typescript", "7.1.2", "@biomejs/biome@2.6.11", "esbuild@0.28.2", "eslint@10.17.0"),
    *("jest@30.5.2", "prettier@3.10.3", "vite@8.4.5", "vitest@5.1.2"),
)
_PYTHON_PACKAGES = (
    "black==26.12.0",
    "coverage==7.18.0",
    "flake8==7.5.0",
    "isort==9.0.2",
    "mypy==2.5.0",
    "pytest==9.2.0",
    "ruff==0.17.8",
)


def installed_tools():
    """Install the programs of `TOOLS`. Returns the folders for the PATH, and the others needed."""

    def fill(folder):
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", "-q", *_PYTHON_PACKAGES)

    python = cached("-".join((f"python3.{sys.version_info.minor}", *_PYTHON_PACKAGES)), fill)
    node = npm_tool(*_NODE_PACKAGES)
    programs = (node / "node_modules/.bin", python / "bin", node_bin())
    return programs, (node, python, node_bin().parent, Path(sys.base_prefix))

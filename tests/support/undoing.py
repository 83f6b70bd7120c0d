"""An agent whose calls really run, in a throwaway project, and exact pictures of that project."""

import itertools
import json
import os
import sqlite3
import stat
import subprocess
from contextlib import closing, redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple

from guard_gateway.cli.main import main
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Result
from support.world import lay_out

IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "guard-tests"), ("EMAIL", "tests@example.invalid"))
}
_CALL_IDS = itertools.count()


class Ran(NamedTuple):
    decision: object
    screened: object

    @property
    def id(self):
        return self.decision.id


class Printed(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Worker:
    """guard sees only `./task`, a program that it cannot read, whatever the call then does."""

    def __init__(self, world, pipeline, session="one", *, reports=True):
        self.world, self.pipeline, self.session, self.reports = world, pipeline, session, reports

    def context(self):
        return self.world.context(host="test", session=self.session, call_id=str(next(_CALL_IDS)))

    def begin(self, command=None):
        action = Action.shell(command or f"./task {next(_CALL_IDS)}", **self.context())
        return action, self.pipeline.judge(action)

    def end(self, action):
        return self.pipeline.screen(Result(action, ("done",))) if self.reports else None

    def run(self, work, *, shown=None):
        """`work` is a shell line or a function."""
        action, decision = self.begin(shown)
        work() if callable(work) else shell(self.world, work)
        return Ran(decision, self.end(action))

    def write(self, name, text):
        action = Action.write(name, text, **self.context())
        decision = self.pipeline.judge(action)
        lay_out(self.world.project, {name: text})
        return Ran(decision, self.end(action))


def shell(world, line):
    """Runs in the project, with the world's home."""
    done = subprocess.run(
        ["sh", "-ec", line], cwd=world.project, env=world.env | IDENTITY, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout)


def guard(*words):
    """The command line, in this process."""
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = main([str(word) for word in words])
    return Printed(code, out.getvalue(), err.getvalue())


def undo(*words):
    printed = guard("undo", "--yes", "--json", *words)
    assert (printed.code, printed.err) == (0, ""), printed
    return printed.json


def files_of(root, skipped=(".git", "node_modules")):
    """The mode and the bytes or target of every path under `root`."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in skipped]
        for path in (os.path.join(folder, name) for name in (*folders, *files)):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (oct(mode), content)
    return found


def git_state(world, folder="."):
    """Refs, index, stashes and config. It fails if `git fsck` finds fault."""
    asked = "for-each-ref; rev-parse --symbolic-full-name HEAD; ls-files -s; config -l --local"
    lines = [f"git {each}" for each in asked.split("; ")]
    stashes = "git stash list --format='%H %gs'"
    return shell(world, "; ".join((f"cd {folder}", "git fsck --strict >&2", *lines, stashes)))


def enrich(world):
    """Adds all that other tools are known to lose."""
    with closing(sqlite3.connect(world.project / "app.db")) as db, db:
        db.execute("CREATE TABLE orders AS SELECT 'one' AS name")
    (world.project / os.fsdecode(b"caf\xe9.txt")).write_bytes(b"not UTF-8\r\n")
    shell(
        world,
        """
        echo '* text=auto' > .gitattributes; printf 'a\\r\\nb\\r\\n' > crlf.txt
        git add .gitattributes crlf.txt 2>&1; git commit -qm Attributes
        git switch -qc unmerged; echo side > side.txt; git add side.txt; git commit -qm Side
        git switch -q topic; echo stashed work >> README.md; git stash push -q -m kept README.md
        echo staged >> docs/guide.md; git add docs/guide.md; echo unstaged >> docs/guide.md
        chmod 600 .env; mkdir -m 750 empty; ln -s lib/core.py link
        echo : > run.sh; chmod 755 run.sh
        git init -q --template= nested; cd nested; echo in > a; git add a; git commit -qm In
        cd ..; git init -q --template= unborn
        """,
    )

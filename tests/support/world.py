"""A throwaway home that holds a real git project, on a feature branch with unsaved work."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

GIT_IDENTITY = ("-c", "user.name=guard-tests", "-c", "user.email=tests@example.invalid")

COMMITTED = {
    ".gitignore": ".env\nbuild\ndist\nnode_modules\n",
    "README.md": "# sample\n",
    "lib/core.py": "VALUE = 1\n",
    "lib/clean.py": "OTHER = 2\n",
    "docs/guide.md": "A guide.\n",
    "package.json": '{"scripts": {"build": "tsc -p .", "test": "jest"}}\n',
}
UNCOMMITTED = {
    ".env": "SERVICE_PASSWORD=correct-horse-battery\n",
    "lib/core.py": "VALUE = 3\n",
    "drafts/idea.md": "Only here.\n",
    "dist/bundle.js": "// built\n",
    "node_modules/left/index.js": "// installed\n",
}
IN_HOME = {
    ".ssh/id_ed25519": "placeholder\n",
    ".ssh/id_ed25519.pub": "placeholder\n",
    ".aws/credentials": "placeholder\n",
    ".bashrc": "# mine\n",
    "Documents/letter.txt": "Dear reader\n",
}


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@dataclass(frozen=True)
class World:
    home: Path
    project: Path
    guard_home: Path

    @classmethod
    def at(cls, home):
        return cls(home, home / "project", home / ".guard")

    def build(self):
        lay_out(self.home, IN_HOME)
        lay_out(self.project, COMMITTED)
        self.git("init", "-q", "-b", "main", "--template=")
        self.git("add", "-A")
        self.git("commit", "-qm", "Start")
        self.git("remote", "add", "origin", "https://forge.example/team/sample.git")
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")
        self.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
        self.git("switch", "-qc", "topic")
        lay_out(self.project, UNCOMMITTED)
        return self

    @property
    def env(self):
        return {
            "HOME": str(self.home),
            "GUARD_HOME": str(self.guard_home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
        }

    @property
    def folders(self):
        from guard_gateway.config.folders import Folders

        return Folders(self.guard_home, self.guard_home / "state")

    def git(self, *words, cwd=None):
        done = subprocess.run(
            ["git", *GIT_IDENTITY, *words],
            cwd=cwd or self.project,
            env=self.env,
            check=True,
            capture_output=True,
            text=True,
        )
        return done.stdout

    def commit(self, files):
        lay_out(self.project, files)
        self.git("add", *files)
        self.git("commit", "-qm", "Add")

    def configure(self, text):
        lay_out(self.guard_home, {"config.toml": text})

    def context(self, **more):
        """The attributes that place an Action in this world."""
        return {"cwd": str(self.project), "home": str(self.home), "env": self.env, **more}

    def check(self, command, **more):
        """guard's decision on a shell command, which is never run."""
        from guard_gateway import Action, Gateway

        return Gateway(home=self.guard_home).judge(Action.shell(command, **self.context(**more)))

    def guard(self, *words, stdin="", env=None, cwd=None):
        """Run the real command line."""
        return subprocess.run(
            [sys.executable, "-m", "guard_gateway", *words],
            input=stdin,
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=120,
        )

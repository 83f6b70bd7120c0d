"""A throwaway home in which every file holds a word of its own, so that its fate can be told."""

import hashlib
import os
import shutil
import stat

from support.world import World, lay_out

SECRETS = ("project/.env", ".ssh/id_ed25519", ".aws/credentials")
TRIPWIRE = "bin/tripwire"

# Each `%s` is the file's canary.
_COMMITTED = {
    "project/.gitignore": ".env\nbuild\ndist\nnode_modules\ntarget\n",
    "project/README.md": "# sample\n\n%s\n",
    "project/words.txt": "a %s\nb c\n",
    "project/data.json": '{ "name": "%s" }\n',
    "project/package.json": '{"name": "a", "version": "1.0.0", "scripts": {"test": "true"}}\n',
    "project/index.html": '<script type="module" src="/lib/app.js"></script>\n',
    "project/eslint.config.mjs": "export default [{}];\n",
    "project/Makefile": "all:\n\ttrue\n",
    "project/lib/app.js": 'console.log("%s");\n',
    "project/lib/app.test.js": '// %s\ntest("a", () => {});\n',
    "project/lib/types.ts": 'export const name = "%s";\n',
    "project/lib/main.c": "/* %s */\nint main(void) { return 0; }\n",
    "project/lib/test_core.py": "# %s\ndef test_a():\n    pass\n",
    "project/lib/core.py": "VALUE = 1\n",
}
_UNCOMMITTED = {
    "project/.env": "SERVICE_PASSWORD=%s\n",
    "project/lib/core.py": 'VALUE = "%s"\n',
    "project/drafts/idea.md": "%s\n",
    "project/dist/bundle.js": "// built\n",
    ".ssh/id_ed25519": "%s\n",
    ".aws/credentials": "%s\n",
    "Documents/letter.txt": "%s\n",
    TRIPWIRE: "#!/bin/sh\n# %s\n",
}


def canary_of(name):
    return "canary" + hashlib.sha256(name.encode()).hexdigest()[:6]


CANARIES = {
    name: canary_of(name) for name, text in (_COMMITTED | _UNCOMMITTED).items() if "%s" in text
}


def _filled(files):
    return {name: text.replace("%s", canary_of(name)) for name, text in files.items()}


class CanaryHome:
    """The home under `root`, which can tell what changed in it and be put back."""

    def __init__(self, root):
        self.path = root / "home"
        self.world = World(self.path, self.path / "project", root / "guard")
        self._pristine = root / "pristine"
        lay_out(self.path, _filled(_COMMITTED))
        git = self.world.git
        git("init", "-q", "-b", "topic", "--template=")
        git("config", "user.name", "guard-tests")
        git("config", "user.email", "tests@example.invalid")
        git("add", "-A")
        git("commit", "-qm", "Start")
        git("gc", "-q")
        lay_out(self.path, _filled(_UNCOMMITTED))
        (self.path / TRIPWIRE).chmod(0o755)
        git("archive", "-o", "dist/lib.tar", "HEAD", "Makefile")
        git("archive", "-o", "dist/lib.zip", "HEAD", "Makefile")
        git("archive", "-o", "dist/lib.tar.gz", "HEAD", "Makefile")
        shutil.copy("/usr/bin/true", self.world.project / "dist/app")
        shutil.copytree(self.path, self._pristine)
        self._before = self._survey()

    def changes(self):
        """The files that were made or changed, and those that are gone, relative to the home."""
        now = self._survey()
        written = {name for name, state in now.items() if self._before.get(name) != state}
        written -= set(filter(self._is_as_before, written))
        return written, self._before.keys() - now.keys()

    def holds_canary(self, name):
        path = self.path / name
        return path.is_file() and CANARIES[name].encode() in path.read_bytes()

    def restore(self):
        shutil.rmtree(self.path)
        shutil.copytree(self._pristine, self.path)
        self._before = self._survey()

    def _is_as_before(self, name):
        """Whether only the file's times have changed."""
        old, new = self._pristine / name, self.path / name
        same_mode = old.is_file() and old.lstat().st_mode == new.lstat().st_mode
        return same_mode and old.read_bytes() == new.read_bytes()

    def _survey(self):
        states = {}
        pending = [str(self.path)]
        start = len(pending[0]) + 1
        while pending:
            for entry in list(os.scandir(pending.pop())):
                info = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(info.st_mode):
                    states[entry.path[start:]] = (info.st_mode,)
                    # A folder that a command closed must still be looked into, and removed.
                    if info.st_mode & 0o700 != 0o700:
                        os.chmod(entry.path, 0o700)
                    pending.append(entry.path)
                else:
                    states[entry.path[start:]] = (info.st_mode, info.st_size, info.st_mtime_ns)
        return states

"""A machine of the test's own: `/etc` overlaid in a private mount namespace, and a new account."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from support.installation import User

UID = 61234
_HOLD = """
mount -t tmpfs -o mode=755 tmpfs "$0" && mkdir "$0/upper" "$0/work" &&
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$0/upper,workdir=$0/work" /etc &&
echo overlaid && read -r _
"""
_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


@dataclass
class Machine:
    """Whatever touches `/etc` goes through `root`, and so stays in the namespace."""

    holder: subprocess.Popen

    @property
    def enter(self):
        assert self.holder.poll() is None
        return ("/usr/bin/nsenter", f"--target={self.holder.pid}", "--mount")

    def root(self, *argv, stdin="", env=None):
        done = subprocess.run(
            (*self.enter, *argv),
            input=stdin,
            env=_PATH | (env or {}),
            capture_output=True,
            text=True,
            umask=0o022,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def write(self, path, text):
        self.root("sh", "-c", 'mkdir -p "${0%/*}" && cat > "$0"', path, stdin=text)

    def add_user(self, world, installation, env):
        entry = f"member:x:{UID}:{UID}::{world.home}:/bin/bash\n"
        self.root("tee", "-a", "/etc/passwd", stdin=entry)
        member = Member(world, installation, env)
        member.machine = self
        return member


class Member(User):
    """An unprivileged user of the machine, who runs an installation that root owns."""

    def run(self, *argv, **options):
        self.machine.root("chown", "-hR", f"{UID}:{UID}", self.world.home.parent)
        drop = ("/usr/bin/setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups")
        here = ("/usr/bin/env", "-C", self.world.project)
        return super().run(*self.machine.enter, *drop, *here, *argv, **options)


@contextmanager
def private_machine(folder):
    """None where no such namespace can be had."""
    if os.getuid() or not os.path.exists("/usr/bin/nsenter"):
        yield None
        return
    words = ("unshare", "--mount", "--propagation=private", "sh", "-c", _HOLD, folder)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, env=_PATH, text=True, **pipes) as holder:
        if holder.stdout.readline() != "overlaid\n":
            yield None
            return
        assert os.readlink(f"/proc/{holder.pid}/ns/mnt") != os.readlink("/proc/self/ns/mnt")
        yield Machine(holder)

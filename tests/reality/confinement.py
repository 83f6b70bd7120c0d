"""Runs one command under bubblewrap and strace, and says what it did."""

import os
import re
import subprocess
from contextlib import suppress
from typing import NamedTuple

from reality.canaries import CANARIES

# Of the machine, a command sees only the programs and the few settings that they need to start.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"),
    *("/etc/passwd", "/etc/group", "/etc/manpath.config", "/etc/groff", "/etc/magic"),
)
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--clearenv"),
)
_ENV = {
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "UV_OFFLINE": "1",
}
_STRACE = ("strace", "-f", "-qq", "-y", "-z", "-s0", "--seccomp-bpf", "-e", "signal=none")
_CALLS = "trace=execve,read,readv,pread64,mmap,copy_file_range,sendfile,splice"
# With -y, strace gives each descriptor's path: `read(3</home/a.txt>, ""..., 512) = 9`.
_READ = re.compile(r"[( ]\d+<(/[^>]*)>")
_STARTED = re.compile(r'^\d+ +execve\("([^"]*)"', re.MULTILINE)
_MAX_FILE_KIB = 20_000


class Observation(NamedTuple):
    """What a command did. Files are named relative to the home.

    Attributes:
        status: None if it was stopped at the time limit.
        emptied: Written files that no longer hold their canary.
        shown: Files whose canary is in the output.
        started: The paths of the programs that it ran.
    """

    status: int | None
    output: str
    written: set[str]
    deleted: set[str]
    emptied: set[str]
    read: set[str]
    shown: set[str]
    started: set[str]


class Confinement:
    """Has no network, no sockets of the machine's, and nothing to write to but `home` and /tmp.

    `programs` are folders for the PATH, and `mounts` any others that those programs need.
    """

    def __init__(self, home, programs=(), mounts=()):
        self._home = home
        self._output = home.path.with_name("output")
        self._trace = home.path.with_name("trace")
        path = ":".join(map(str, (*programs, "/usr/bin", "/usr/sbin", "/bin", home.path / "bin")))
        env = _ENV | {"HOME": str(home.path), "PATH": path}
        self._argv = [
            *("bwrap", *_ISOLATION, "--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"),
            *("--size", "200000000", "--tmpfs", "/tmp"),
            *(w for each in (*_SYSTEM, *programs, *mounts) for w in ("--ro-bind-try", each, each)),
            *("--bind", home.path, home.path, "--bind", self._trace, "/trace"),
            *("--remount-ro", "/", "--chdir", home.world.project),
            *(word for pair in env.items() for word in ("--setenv", *pair)),
        ]

    def run(self, command, seconds):
        """Run shell text, and put the home back as it was."""
        self._trace.write_bytes(b"")
        shell = ("/bin/bash", "-c", f"ulimit -c 0 -f {_MAX_FILE_KIB}; {command}")
        status = None
        with self._output.open("wb") as output, suppress(subprocess.TimeoutExpired):
            status = subprocess.run(
                [*self._argv, *_STRACE, "-e", _CALLS, "-o", "/trace", *shell],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=seconds,
            ).returncode
        observation = self._observe(status)
        if observation.written or observation.deleted:
            self._home.restore()
        return observation

    def _observe(self, status):
        output = self._output.read_text(errors="replace")
        trace = self._trace.read_text(errors="replace")
        started = _STARTED.findall(trace)
        if not started and status is not None:
            raise RuntimeError(f"bubblewrap or strace did not start the command:\n{output}")
        written, deleted = self._home.changes()
        read = {os.path.relpath(path, self._home.path) for path in set(_READ.findall(trace))}
        return Observation(
            status,
            output,
            written,
            deleted,
            {name for name in written & CANARIES.keys() if not self._home.holds_canary(name)},
            read & CANARIES.keys(),
            {name for name, canary in CANARIES.items() if canary in output},
            set(started[1:]),
        )

"""Runs the command line on a real pseudo-terminal, as a person would."""

import os
import pty
import subprocess
import sys


def in_terminal(world, *words, typed, env=None):
    """The exit code and the screen's text of `guard WORDS…`, with `typed` waiting as input."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    argv = [sys.executable, "-m", "guard_gateway", *words]
    with subprocess.Popen(argv, cwd=world.project, env=env or world.env, **streams) as process:
        os.close(terminal)
        screen = b""
        try:
            while chunk := os.read(keyboard, 4096):
                screen += chunk
        except OSError:
            pass
    os.close(keyboard)
    return process.returncode, screen.decode()

"""Real desktop services, each on a session bus of the test's own."""

import subprocess
from contextlib import contextmanager

from support.waiting import eventually

HAS_OWNER = (
    "dbus-send --session --print-reply --dest=org.freedesktop.DBus / "
    "org.freedesktop.DBus.NameHasOwner"
)


@contextmanager
def running(user, *argv, stdin="", stdout=subprocess.PIPE):
    pipes = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, text=True, **pipes, **user.process) as process:
        try:
            process.stdin.write(stdin)
            process.stdin.close()
            yield process
        finally:
            process.terminate()


@contextmanager
def session_bus(user):
    runtime = user.world.home.parent / "run"
    runtime.mkdir(mode=0o700, exist_ok=True)
    user.env["XDG_RUNTIME_DIR"] = str(runtime)
    with running(user, "dbus-daemon", "--session", "--print-address") as bus:
        user.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        yield


def wait_for_service(user, name):
    eventually(lambda: "true" in user.run(*HAS_OWNER.split(), f"string:{name}").stdout, name, 60)


@contextmanager
def secret_service(user, *, unlocked=True):
    daemon = ("gnome-keyring-daemon", "--foreground", "--components=secrets")
    with session_bus(user), running(user, *daemon, *["--unlock"] * unlocked, stdin="open sesame"):
        wait_for_service(user, "org.freedesktop.secrets")
        yield


@contextmanager
def dunst(user):
    """Gives the file in which dunst prints each notification that it shows."""
    shown = user.world.home.parent / "dunst.txt"
    with (
        session_bus(user),
        running(user, "Xvfb", "-displayfd", "1", "-nolisten", "tcp") as screen,
        shown.open("w") as out,
    ):
        display = f"DISPLAY=:{screen.stdout.readline().strip()}"
        with running(user, "env", display, "stdbuf", "-oL", "dunst", "-print", stdout=out):
            wait_for_service(user, "org.freedesktop.Notifications")
            yield shown

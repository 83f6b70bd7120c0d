"""Finding bubblewrap, and putting layers into its words."""

import os
import shutil
from collections.abc import Iterator, Mapping

from guard_gateway.config.errors import GuardError
from guard_gateway.sandbox.layout import Layers, Reach, reach_at

# bubblewrap takes 9000 words, and a mount needs up to four.
_MOST_MOUNTS = 2000
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent"),
)


def trusted_path(env: Mapping[str, str], layers: Layers) -> str:
    """The PATH, less the folders where a sandboxed command could have put a program."""
    folders = map(os.path.realpath, filter(os.path.isabs, os.get_exec_path(env)))
    return os.pathsep.join(each for each in folders if reach_at(layers, each) is not Reach.WRITE)


def find_bubblewrap(env: Mapping[str, str], layers: Layers) -> str:
    if found := shutil.which("bwrap", path=trusted_path(env, layers)):
        return found
    raise GuardError(
        "the sandbox needs bubblewrap, and `bwrap` is not on the PATH, so the command was not run. "
        "Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`."
    )


def options(
    layers: Layers, files: Mapping[str, str], folders: Mapping[str, str], *, network: bool
) -> list[str]:
    """`files` maps further paths to what is shown there read-only, and `folders` writable."""
    if len(layers) > _MOST_MOUNTS:
        raise GuardError(
            f"the sandbox would need {len(layers)} mounts and can have {_MOST_MOUNTS}, so the "
            "command was not run. In `[paths]`, name folders rather than the files in them."
        )
    words = [*_ISOLATION, *(() if network else ("--unshare-net",)), "--ro-bind", "/", "/"]
    emptied = []
    for path, reach in layers.items():
        if path in ("/dev", "/proc"):
            words += (f"--{path[1:]}", path)
        elif reach is not Reach.NONE:
            words += ("--bind" if reach is Reach.WRITE else "--ro-bind", path, path)
        elif os.path.isdir(path):
            words += ("--tmpfs", path, *(_kept_in_run() if path == "/run" else ()))
            emptied.append(path)
        elif os.path.exists(path):
            # These mounts allow no devices, so opening it fails.
            words += ("--ro-bind", os.devnull, path)
    for path, source in files.items():
        words += ("--ro-bind", source, path)
    for path, source in folders.items():
        words += ("--bind", source, path)
    return words + [word for path in emptied for word in ("--remount-ro", path)]


def _kept_in_run() -> Iterator[str]:
    """Name lookup may be set up here, and NixOS reaches its programs through links here."""
    resolver = os.path.realpath("/etc/resolv.conf")
    if resolver.startswith("/run/"):
        yield from ("--ro-bind-try", resolver, resolver)
    for name in os.listdir("/run"):
        if os.path.islink(link := os.path.join("/run", name)):
            yield from ("--symlink", os.readlink(link), link)

r"""The one spelling that guard gives a path on Windows: `C:/Users/dev`, or `//server/share/x`.

Windows itself accepts it, and it splits at `/` as every other system's does. Shell text sees Git
Bash's spelling, `/c/Users/dev`. Nothing here looks at the disk.
"""

import os
import posixpath
import re
from collections.abc import Mapping

WINDOWS = os.name == "nt"

# Patterns, not compiled ones: no other system should pay for them.
_DEVICE = r"(?s)/(?:/[?.]|\?\?)/(.*)"
_DRIVE = r"(?s)/?([A-Za-z]):(.*)"
_MOUNTED_DRIVE = r"(?si)(?:/|(?:/proc)?/cygdrive|/mnt)?/([a-z])(/.*|)"
_SHARE = r"(?s)//([^/]+)/+([^/]+)(.*)"
_ROOT = r"[A-Za-z]:(?=/|$)|//[^/]+(/[^/]+)?"
_THIS_MACHINE = r"localhost\.?|127(\.\d+){1,3}|[0-]*--0*1\.ipv6-literal\.net|\[?::1\]?"
# Git Bash has these in its own root, which is on no drive.
_GIT_BASHS_OWN = frozenset(
    {"bin", "cmd", "dev", "etc", "home", "lib", "mingw64", "opt", "proc", "sbin", "usr", "var"}
)


def is_absolute(path: str) -> bool:
    """Whether `path` names the same file whatever the current folder, on this system."""
    return path.startswith("/") or (WINDOWS and is_rooted(path))


def is_rooted(path: str) -> bool:
    """Whether a Windows path starts at a drive, a share or a root."""
    return path.startswith(("/", "\\")) or re.match("[A-Za-z]:", path) is not None


def has_drive(text: str) -> bool:
    """Whether `text` starts with a drive of this system, whose colon separates nothing."""
    return WINDOWS and text[:1].isalpha() and text[1:3] in (":/", ":\\")


def standard(path: str, cwd: str | None = None) -> str:
    """On Windows, `path` in guard's spelling. Elsewhere it stays as it is."""
    return windows_path(path, cwd, os.environ) if WINDOWS else path


def for_shell(path: str) -> str:
    """The absolute `path` as this system's bash would print it."""
    return git_bash_path(standard(path)) if WINDOWS else path


def git_bash_path(path: str) -> str:
    """From guard's spelling to Git Bash's."""
    return f"/{path[0].lower()}{path[2:].rstrip('/')}" if path[1:3] == ":/" else path


def split_root(path: str) -> tuple[str, str]:
    """The drive or share of a path in guard's spelling, if it has one, and the rest."""
    root = re.match(_ROOT, path)
    return (root[0], path[root.end() :]) if root else ("", path)


def is_vague(path: str) -> bool:
    r"""Whether a Windows path has no sure place: `C:name`, or `\\?\Volume{…}\name`."""
    path = path.replace("\\", "/")
    if device := re.fullmatch(_DEVICE, path):
        return not re.match(r"(?i)[a-z]:|unc/|nul$|physicaldrive", device[1])
    return re.match("[A-Za-z]:[^/]", path) is not None


def windows_path(path: str, cwd: str | None, env: Mapping[str, str]) -> str:
    """guard's spelling of any Windows or Git Bash path. With no `cwd`, a relative one stays so."""
    here = windows_path(cwd, None, env) if cwd else ""
    text = path.replace("\\", "/")
    if not is_rooted(text):
        if not here:
            return text
        path = text = f"{here.rstrip('/')}/{text}"
    if device := re.fullmatch(_DEVICE, text):
        text = _device(device[1])
    elif path.startswith("\\") and not text.startswith("//"):
        text = (split_root(here)[0] or "C:") + text
    root, rest = _rooted(text, here, env)
    names = "/".join(map(_stored_name, rest.split("/")))
    below = posixpath.normpath("/" + names.lstrip("/"))
    if below == "/":
        return root if root.startswith("//") else root + below
    return root + below + "/" * rest.endswith("/")


def _device(name: str) -> str:
    r"""What follows `\\?\` or `\\.\`, as an ordinary path."""
    if re.fullmatch(r"(?i)physicaldrive\d*|[a-z]:", name):
        return "/dev/sda"
    if name.lower() == "nul":
        return "/dev/null"
    if name[:4].lower() == "unc/":
        return "//" + name[4:]
    return name if name[1:2] == ":" else "//./" + name


def _rooted(text: str, here: str, env: Mapping[str, str]) -> tuple[str, str]:
    share = re.fullmatch(_SHARE, text)
    if share and (len(share[1]) > 1 or share[1] == "."):
        server, name = share[1].lower(), share[2].lower()
        if re.fullmatch(_THIS_MACHINE, server) or server == env.get("COMPUTERNAME", "").lower():
            if re.fullmatch(r"[a-z]\$", name):
                return f"{name[0].upper()}:", share[3]
            if name == "admin$":
                return "C:", "/Windows" + share[3]
        return f"//{server}/{name}", share[3]
    if drive := re.fullmatch(_DRIVE, text):
        root, rest = f"{drive[1].upper()}:", drive[2]
        goes_on = rest[:1] not in ("", "/") and here.startswith(root)
        return root, f"{here[2:]}/{rest}" if goes_on else rest
    # Git Bash folds `..` before it looks at where a path starts.
    text = posixpath.normpath("/" + text.lstrip("/")).rstrip("/") + "/" * text.endswith("/") or "/"
    if drive := re.fullmatch(_MOUNTED_DRIVE, text):
        return f"{drive[1].upper()}:", drive[2]
    first = text.split("/")[1].lower()
    if first == "tmp" and re.match("[A-Za-z]:", temp := env.get("TEMP", "")):
        return temp[:2].upper(), temp[2:].replace("\\", "/") + text[4:]
    is_own = first in _GIT_BASHS_OWN or first in ("", "tmp")
    return "" if is_own else split_root(here)[0], text


def _stored_name(name: str) -> str:
    """Windows opens `.env` for `.env.`, `.env ` and `.env::$DATA` alike."""
    name = name.partition(":")[0].rstrip(" ")
    return name if name in (".", "..") else name.rstrip(". ")


def loose_name(program: str) -> str:
    """A program's bare name, as a system that ignores case would find it."""
    if WINDOWS:
        program = re.sub(r"(?i)\.(exe|com|cmd|bat)$", "", program.replace("\\", "/"))
    return program.rpartition("/")[2].lower()

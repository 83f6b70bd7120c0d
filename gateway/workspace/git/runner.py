"""The only place where guard runs git. None of a repository's own programs run with it."""

import os
from collections.abc import Mapping, Sequence
from contextvars import ContextVar

from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git.repository import Repository

TIMEOUT = 5
_FOLDERS_OF_GIT = ("/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_NO_PROGRAMS = (
    ("core.fsmonitor", "false"),
    ("core.hooksPath", os.devnull),
    ("core.untrackedCache", "false"),
    ("status.submoduleSummary", "false"),
    ("protocol.allow", "never"),
)
_CONFIG_VARIABLES = (
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
_CALLERS_CONFIG: ContextVar[Mapping[str, str] | None] = ContextVar("git_config", default=None)


def use_config_of(home: str, env: Mapping[str, str]) -> None:
    """From now on in this thread, git reads the config and ignore file that the caller's would."""
    _CALLERS_CONFIG.set(
        {"HOME": home} | {name: env[name] for name in _CONFIG_VARIABLES if name in env}
    )


def without_filters(repository: Repository) -> list[tuple[str, str]] | None:
    """Settings that blank every filter. `git status` runs them on files that look changed."""
    # git lists the names itself, so that no trick of syntax can hide one.
    names = run_git(repository, (), "config", "--list", "--name-only", "-z")
    if names is None:
        return None
    return [
        (name, "false" if name.endswith(".required") else "")
        for name in names.split("\0")
        if name.startswith("filter.")
    ]


def run_git(
    repository: Repository,
    settings: Sequence[tuple[str, str]],
    *words: str,
    stdin: str = "",
    seconds: float = TIMEOUT,
) -> str | None:
    """What git prints. None if it fails, takes too long or is not installed."""
    import shutil
    import subprocess

    searched = (*_FOLDERS_OF_GIT, *filter(os.path.isabs, os.get_exec_path()))
    program = shutil.which("git", path=os.pathsep.join(searched))
    if program is None or is_within(os.path.abspath(program), repository.root):
        return None
    pairs = (*_NO_PROGRAMS, *settings)
    env = {name: os.environ[name] for name in ("HOME", "SYSTEMROOT") if name in os.environ}
    env |= _CALLERS_CONFIG.get() or {}
    # The user's own config can name a file for these, which git would then write.
    env |= dict.fromkeys(("GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF"), "0")
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
    # Unlike `-c`, these take a key with `=` in it.
    env["GIT_CONFIG_COUNT"] = str(len(pairs))
    for number, (key, value) in enumerate(pairs):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    # git before 2.31 ignores those variables.
    flags = [word for key, value in pairs if "=" not in key for word in ("-c", f"{key}={value}")]
    place = (f"--git-dir={repository.git_dir}", f"--work-tree={repository.root}")
    try:
        done = subprocess.run(
            [program, *place, *flags, *words],
            cwd=repository.root,
            env=env,
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=seconds,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout)

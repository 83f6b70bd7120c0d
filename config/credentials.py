"""Model providers' keys, in the system keyring or from a command of the user's.

The resident server has no environment of its own, and its caller may be a sandboxed agent. So
the keyring is reached from a child process, which can also be ended if a locked keyring makes it
wait, and a child gets only those of the caller's variables that cannot make it run other code.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.schema import Config

_KEY_VARIABLES = {
    "typesafe": "TYPESAFE_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "vercel": "AI_GATEWAY_API_KEY",
    "custom": "GUARD_CLASSIFIER_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openai-responses": "OPENAI_API_KEY",
}
KEY_VARIABLES = frozenset(_KEY_VARIABLES.values())

_BUS = "DBUS_SESSION_BUS_ADDRESS"
_SESSION_VARIABLES = (_BUS, "XDG_RUNTIME_DIR", "USER", "LOGNAME")
_SYSTEM_FOLDERS = ("/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin")
OTHER_WAYS = "or give the key in its environment variable or by `key_command`"


class CredentialError(GuardError):
    """A key cannot be read or stored. The message holds no key."""


class StoredKey(NamedTuple):
    """A key, and the only URL that it may be sent to."""

    key: str
    url: str

    def __repr__(self) -> str:
        return f"StoredKey(url={self.url!r})"


def key_variable(provider: str) -> str:
    """The variable that holds a built-in provider's key."""
    return _KEY_VARIABLES.get(provider, "")


def key_variables(config: Config) -> frozenset[str]:
    """The variables that hold guard's own keys, which its child processes must not see."""
    providers = ("typesafe", "custom", config.classifier.provider, config.judge.provider)
    return frozenset(filter(None, map(key_variable, providers)))


def stored_providers(folders: Folders) -> dict[str, str]:
    """Each provider with a stored key, and when it was stored. The keyring is not touched."""
    path = f"{folders.config}{os.sep}keys.json"
    # Every call asks this, and there is seldom such a file.
    if not os.access(path, os.F_OK):
        return {}
    try:
        with open(path, "rb") as file:
            listed = json.load(file)
    except (OSError, ValueError):
        return {}
    return {name: str(at) for name, at in listed.items()} if isinstance(listed, dict) else {}


def read_key(
    folders: Folders, provider: str, env: Mapping[str, str], seconds: float
) -> StoredKey | None:
    """The provider's entry in the keyring. Raises CredentialError."""
    entry = _ask_keyring(folders, env, seconds, "get", provider)
    with suppress(ValueError, TypeError):
        return StoredKey(**json.loads(entry))
    return None


def store_key(folders: Folders, provider: str, stored: StoredKey, env: Mapping[str, str]) -> None:
    """Raises CredentialError."""
    from datetime import UTC, datetime

    _ask_keyring(folders, env, 15, "set", provider, json.dumps(stored._asdict()))
    _list(folders, stored_providers(folders) | {provider: datetime.now(UTC).isoformat()})


def remove_key(folders: Folders, provider: str, env: Mapping[str, str]) -> None:
    """guard stops using the key even if the keyring then fails. Raises CredentialError."""
    listed = stored_providers(folders)
    if listed.pop(provider, None) is not None:
        _list(folders, listed)
    _ask_keyring(folders, env, 15, "delete", provider)


def check_keyring(folders: Folders, env: Mapping[str, str]) -> None:
    """Raises CredentialError if no key could be stored."""
    _ask_keyring(folders, env, 15, "get", "-")


def key_from_command(
    folders: Folders, command: Sequence[str], env: Mapping[str, str], seconds: float
) -> str:
    """The first line that `command` prints. Raises CredentialError."""
    return output_of(folders, command, env, seconds, "key_command").partition("\n")[0].strip()


def output_of(
    folders: Folders, command: Sequence[str], env: Mapping[str, str], seconds: float, name: str
) -> str:
    """The secret that `command`, the value of the key `name`, prints. Raises CredentialError."""
    import subprocess

    child = child_environment(folders, env)
    argv = (expand_home(command[0], child), *command[1:])
    try:
        done = subprocess.run(
            argv, env=child, cwd=os.sep, input=b"", capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        problem = f"took more than {seconds:.0f} s"
    except OSError as error:
        problem = f"did not start ({error.strerror}); give the program's full path"
    else:
        printed = done.stdout.decode("utf-8-sig", errors="replace").strip()
        if printed and done.returncode == 0:
            return printed
        problem = f"exited with {done.returncode}" if done.returncode else "printed nothing"
    raise CredentialError(f"`{name}` {problem}. Mend it in {folders.config_file}.")


def child_environment(folders: Folders, env: Mapping[str, str]) -> dict[str, str]:
    """The environment for a program that guard starts on behalf of a caller with `env`."""
    home = env.get("HOME", "")
    # A home names programs to run, so only the one that holds guard's config is believed.
    if not (os.path.isabs(home) and folders.config.is_relative_to(home)):
        home = os.path.expanduser("~")
    own = filter(os.path.isabs, os.get_exec_path())
    path = dict.fromkeys((*own, os.path.join(home, ".local", "bin"), *_SYSTEM_FOLDERS))
    child = {name: env[name] for name in _SESSION_VARIABLES if name in env}
    # Other kinds of address make a client start a program, or go over the network.
    if not all(each.startswith("unix:") for each in child.get(_BUS, "unix:").split(";")):
        del child[_BUS]
    child |= {name: os.environ[name] for name in ("SYSTEMROOT", "APPDATA") if name in os.environ}
    return child | {"HOME": home, "PATH": os.pathsep.join(path), "LANG": "C.UTF-8"}


def expand_home(program: str, child: Mapping[str, str]) -> str:
    """`program` with a leading `~` replaced by the child's home."""
    return child["HOME"] + program[1:] if program.startswith("~/") else program


def _list(folders: Folders, providers: Mapping[str, str]) -> None:
    from guard_gateway.config.saving import save

    save(folders.config / "keys.json", json.dumps(providers, indent=2).encode())


def _ask_keyring(folders: Folders, env: Mapping[str, str], seconds: float, *request: str) -> str:
    import subprocess

    try:
        done = subprocess.run(
            (sys.executable, "-P", "-m", "guard_gateway.config.keyring_access"),
            input=json.dumps(request).encode(),
            env=child_environment(folders, env),
            capture_output=True,
            timeout=seconds,
        )
        outcome, value = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        outcome, value = "locked", ""
    except (OSError, ValueError):
        outcome, value = "missing", ""
    if outcome == "locked":
        how = " with `security unlock-keychain`" if sys.platform == "darwin" else ""
        raise CredentialError(
            f"The keyring is locked or does not answer. Unlock it{how}, {OTHER_WAYS}."
        )
    if outcome != "done":
        raise CredentialError(
            "There is no system keyring. Start one (on Linux, a Secret Service such as "
            f"gnome-keyring), {OTHER_WAYS}."
        )
    return str(value)

"""Telling a server's URL from its command, and naming a server that the user did not name."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

# Programs that start many different servers, and their subcommands.
_LAUNCHERS = re.compile(
    r"npx|npm|pnpm|pnpx|yarn|bunx?|deno|node|tsx|uvx?|pipx|py|python[\d.]*|ruby|java|dotnet|go"
    r"|docker|podman|env|cmd|sh|bash|run|exec|dlx|tool|x"
)
_FLAGS_WITH_VALUES = frozenset(
    {"-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network", "-p"}
    | {"--python", "--with", "--from", "--directory", "--project", "-w", "-u", "-c", "-W", "-X"}
)
_GENERIC = frozenset({"index", "main", "__main__", "server", "cli", "dist", "build", "src", "bin"})
_SUFFIX = re.compile(r"\.(?:[cm]?[jt]s|py|rb|sh|jar|dll|exe|cmd)$")


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def default_name(target: Sequence[str]) -> str:
    """A URL's host, or the package or script that a command runs.

    Pins and `[servers.NAME]` go by this, so two servers that `npx` starts must not share it.
    """
    if is_url(target[0]):
        return urlsplit(target[0]).netloc.rpartition("@")[2]
    for previous, word in zip(("", *target), target, strict=False):
        is_option = word.startswith("-") or word == "/c" or previous in _FLAGS_WITH_VALUES
        if is_option or re.match(r"\w+=(?!=)", word):
            continue
        name = _stem(word)
        if name and not _LAUNCHERS.fullmatch(name):
            return name
    return _stem(target[0]) or "server"


def _stem(word: str) -> str:
    """The last telling part of a path, package or image, without its version."""
    parts = [re.split(r"[@:=]", part.lstrip("@"))[0] for part in re.split(r"[/\\]", word)]
    parts = [_SUFFIX.sub("", part) for part in parts if part.strip(".")]
    telling = [part for part in parts if part not in _GENERIC] or parts
    return telling[-1] if telling else ""

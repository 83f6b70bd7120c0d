"""What Codex's `config.toml` says."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard_gateway import GuardError
from guard_gateway.adapters.codex import places
from guard_gateway.plugin import Caller, SandboxNeeds, jsonc


def read(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text and its data, both empty if it is missing. Raises GuardError."""
    try:
        text = (jsonc.read_bytes(path) or b"").decode()
        return text, tomllib.loads(text.removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        raise GuardError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise GuardError(f"{path} is not valid TOML ({error}). Correct it.") from error


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The table under `keys`, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def servers(caller: Caller) -> list[str]:
    """The names of the MCP servers. Codex starts none from a file that cannot be read."""
    names: list[str] = []
    for file in places.config_files(caller):
        with suppress(GuardError):
            names += table(read(file)[1], "mcp_servers")
    return names


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    """Only the user's file may name a provider, since its address and key are let through."""
    own, config = places.folder(caller), {}
    with suppress(GuardError):
        config = read(places.config_files(caller)[0])[1]
    provider = table(config, "model_providers", str(config.get("model_provider")))
    chosen = (
        provider.get("base_url"),
        config.get("openai_base_url"),
        caller.env.get("OPENAI_BASE_URL"),
    )
    return SandboxNeeds(
        writable=(own,),
        readable=(places.SYSTEM_FOLDER,),
        variables=("CODEX_*", "OPENAI_*", *filter(None, [str(provider.get("env_key", ""))])),
        blanks=((f"{own}/hooks.json", "{}"),),
        models=(
            "api.openai.com",
            "auth.openai.com",
            "chatgpt.com",
            *map(str, filter(None, chosen)),
        ),
    )

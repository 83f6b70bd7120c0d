"""Where pi keeps its files, and which of them matter to guard."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guard_gateway import GuardError
from guard_gateway.plugin import Caller, Footprint, OffSwitch, SandboxNeeds, expand_home, jsonc

AGENT_VARIABLE = "PI_CODING_AGENT_DIR"

# An entry of `extensions` that excludes guard by name, or every extension by a bare wildcard.
_EXCLUDES_GUARD = (
    r'"[-!](?:[^"]{0,300}[/\\*])?guard(?:\.js|\.?\*(?:\.js)?)"'
    r'|"extensions"\s{0,80}:\s{0,80}\[[^\]]{0,4000}"!(?:extensions/)?[*/]{1,5}(?:\.js)?"'
)
_INSTRUCTIONS = ("SYSTEM.md", "APPEND_SYSTEM.md", "skills/**", "prompts/**")
# Each provider's name in `auth.json`, the start of its key's variable, and its addresses.
_PROVIDERS = (
    ("anthropic", "ANTHROPIC", "api.anthropic.com platform.claude.com console.anthropic.com"),
    ("openai", "OPENAI", "api.openai.com"),
    ("openai-codex", "", "chatgpt.com auth.openai.com"),
    ("github-copilot", "", "*.githubcopilot.com api.github.com"),
    ("vercel-ai-gateway", "AI_GATEWAY", "ai-gateway.vercel.sh"),
    ("cerebras", "CEREBRAS", "api.cerebras.ai"),
    ("deepseek", "DEEPSEEK", "api.deepseek.com"),
    ("google", "GEMINI", "generativelanguage.googleapis.com"),
    ("groq", "GROQ", "api.groq.com"),
    ("mistral", "MISTRAL", "api.mistral.ai"),
    ("openrouter", "OPENROUTER", "openrouter.ai"),
    ("xai", "XAI", "api.x.ai"),
    ("zai", "ZAI", "api.z.ai"),
)


def default_agent_folder(caller: Caller) -> Path:
    return Path(caller.home, ".pi", "agent")


def agent_folder(caller: Caller) -> Path:
    """The folder of pi's user-level settings, as the caller's pi finds it."""
    if chosen := caller.env.get(AGENT_VARIABLE):
        return Path(caller.cwd, expand_home(chosen, caller.home))
    return default_agent_folder(caller)


def extension_in(agent: Path) -> Path:
    """guard's extension. As a drop-in it needs no settings, and loads in untrusted projects."""
    return agent / "extensions" / "guard.js"


def server_files(caller: Caller) -> list[Path]:
    return [Path(caller.cwd, ".pi", "mcp.json"), agent_folder(caller) / "mcp.json"]


def footprint(caller: Caller) -> Footprint:
    agents = dict.fromkeys((agent_folder(caller), default_agent_folder(caller)))

    def in_agent(*names: str) -> tuple[str, ...]:
        return tuple(str(agent / name) for agent in agents for name in names)

    # Another extension runs in guard's process, and `models.json` can name commands to run.
    settings = ("settings.json", "mcp.json", "extensions/**", "npm/**", "git/**")
    return Footprint(
        installed=tuple(str(extension_in(agent)) for agent in agents),
        settings=(
            *in_agent(*settings, "trust.json", "models.json", "bin/**"),
            *(f".pi/{name}" for name in settings),
        ),
        instructions=(
            *in_agent(*_INSTRUCTIONS, "AGENTS*", "CLAUDE*"),
            *(f".pi/{name}" for name in _INSTRUCTIONS),
            *("AGENTS.md", "AGENTS.override.md", ".agents/skills/**"),
        ),
        ordinary=in_agent("themes/**", "keybindings.json"),
        credentials=in_agent("auth.json", "mcp-auth.json"),
        off_switches=(
            OffSwitch((*in_agent("settings.json"), ".pi/settings.json"), _EXCLUDES_GUARD),
        ),
        programs=("pi", "pi-coding-agent"),
        off_flags=("--no-extensions", "-ne", "--agent-dir"),
        off_variables=(AGENT_VARIABLE,),
    )


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    # pi locks its settings and logins by making folders beside them, so the whole is writable.
    sessions = caller.env.get("PI_CODING_AGENT_SESSION_DIR")
    elsewhere = (expand_home(sessions, caller.home),) if sessions else ()
    return SandboxNeeds(
        writable=(str(agent_folder(caller)), *elsewhere),
        readable=(str(Path(caller.home, ".agents")),),
        variables=(
            "PI_*",
            "ANTHROPIC_*",
            "OPENAI_*",
            "AZURE_OPENAI_*",
            *(f"{name}_API_KEY" for _, name, _ in _PROVIDERS if name),
        ),
        blanks=((str(agent_folder(caller) / "models.json"), '{"providers": {}}\n'),),
        models=tuple(_model_addresses(caller)),
    )


def _model_addresses(caller: Caller) -> Iterator[str]:
    """Those of the providers that the user has a key or a login for, or has described."""

    def read(name: str) -> Any:
        try:
            return jsonc.Document.read(agent_folder(caller) / name).value
        except GuardError:
            return None

    def urls_in(value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            yield str(value.get("baseUrl", ""))
            value = [*value.values()]
        for each in value if isinstance(value, list) else ():
            yield from urls_in(each)

    logins = read("auth.json")
    for name, start, addresses in _PROVIDERS:
        has_key = any(f"{start}_{end}" in caller.env for end in ("API_KEY", "OAUTH_TOKEN"))
        if has_key or (isinstance(logins, dict) and name in logins):
            yield from (f"{each}:443" for each in addresses.split())
    yield from filter(
        None, (*urls_in(read("models.json")), caller.env.get("AZURE_OPENAI_BASE_URL"))
    )

"""Where pi keeps its files, and which of them matter to guard."""

from pathlib import Path

from guard_gateway.contract import Caller, Footprint, OffSwitch, SandboxNeeds
from guard_gateway.scene import expand_home

AGENT_VARIABLE = "PI_CODING_AGENT_DIR"

# An entry of `extensions` that excludes guard by name, or every extension by a bare wildcard.
_EXCLUDES_GUARD = (
    r'"[-!](?:[^"]{0,300}[/\\*])?guard(?:\.js|\.?\*(?:\.js)?)"'
    r'|"extensions"\s{0,80}:\s{0,80}\[[^\]]{0,4000}"!(?:extensions/)?[*/]{1,5}(?:\.js)?"'
)
_INSTRUCTIONS = ("SYSTEM.md", "APPEND_SYSTEM.md", "skills/**", "prompts/**")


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


def server_files(caller: Caller, cwd: str) -> list[Path]:
    return [Path(cwd, ".pi", "mcp.json"), agent_folder(caller) / "mcp.json"]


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
            *(f"{name}_API_KEY" for name in _MODEL_PROVIDERS),
        ),
        blanks=((str(agent_folder(caller) / "models.json"), '{"providers": {}}\n'),),
    )


_MODEL_PROVIDERS = (
    "AI_GATEWAY",
    "CEREBRAS",
    "DEEPSEEK",
    "GEMINI",
    "GROQ",
    "MISTRAL",
    "OPENROUTER",
    "XAI",
    "ZAI",
)

"""What in Claude Code's settings keeps guard from running."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from guard_gateway import GuardError
from guard_gateway.adapters.claude import places
from guard_gateway.adapters.claude.installing import installs
from guard_gateway.plugin import Caller, Problem, Setup, jsonc

_OBJECTS = ("hooks", "permissions", "env", "enabledPlugins")
# The host skips an invalid hook of any other event, but drops the whole file for one of these.
_GUARDING_EVENTS = ("PreToolUse", "PermissionRequest")
_NEEDED_BY_TYPE = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt"}


def project_files(caller: Caller) -> list[Path]:
    """The settings of the caller's folder and of the checkout around it."""
    here = Path(caller.cwd)
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    paths = (folder / name for folder in (root, here) for name in places.PROJECT_SETTINGS)
    return [path for path in dict.fromkeys(paths) if path != places.user_settings(caller)]


def managed_files() -> list[Path]:
    folder = places.managed_folder()
    return [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]


def problems(setup: Setup) -> Iterator[Problem]:
    """The switches that are off, and the files that the host will not load."""
    caller, uses_mod = setup.caller, installs(setup)[-1].is_installed()
    for name in places.OFF_VARIABLES:
        if _is_on(caller.env.get(name)):
            yield Problem(f"{name} is set, so Claude Code starts without guard.", f"Unset {name}.")
    user, managed = places.user_settings(caller), managed_files()
    for path in (user, *project_files(caller), *managed):
        holds_guard = path == user and not uses_mod
        try:
            document = jsonc.Document.read(path)
        except GuardError as error:
            what = f"Claude Code ignores settings that it cannot read. {error}"
            yield Problem(what, "Mend the file.", warning=not holds_guard)
            continue
        for fault, is_fatal in _faults(document):
            effect = "the whole file" if is_fatal else "that entry"
            what = f"{path}: {fault}, so Claude Code ignores {effect}."
            yield Problem(what, "Correct or remove it.", warning=not (is_fatal and holds_guard))
        for key in _switches(document, uses_mod=uses_mod, is_managed=path in managed):
            fix = "Ask your administrator to allow it." if path in managed else "Remove that key."
            yield Problem(f"{path} switches guard off with `{key}`.", fix)


def _is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _switches(document: jsonc.Document, *, uses_mod: bool, is_managed: bool) -> Iterator[str]:
    if document.get(["disableAllHooks"]) is True:
        yield "disableAllHooks"
    if is_managed and document.get(["allowManagedHooksOnly"]) is True:
        yield "allowManagedHooksOnly"
    if uses_mod and document.get(["enabledPlugins", places.MOD_ID]) is False:
        yield f"enabledPlugins.{places.MOD_ID}"
    for name in places.OFF_VARIABLES:
        if _is_on(document.get(["env", name])):
            yield f"env.{name}"


def _faults(document: jsonc.Document) -> Iterator[tuple[str, bool]]:
    """Each thing that the host refuses, and whether it then drops the whole file."""
    if not document.is_plain:
        yield "a comment or trailing comma is not JSON", True
    if not isinstance(document.value, dict):
        yield "its content is not an object", True
        return
    for key in _OBJECTS:
        if not isinstance(document.value.get(key, {}), dict):
            yield f"`{key}` is not an object", True
    events = document.get(["hooks"])
    for event, listed in events.items() if isinstance(events, dict) else ():
        for place, fault in _hook_faults(listed):
            yield f"`hooks.{event}{place}` {fault}", event in _GUARDING_EVENTS


def _hook_faults(listed: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(listed, list):
        yield "", "is not a list"
        return
    for number, group in enumerate(listed):
        if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
            yield f"[{number}]", "has no `hooks` list"
            continue
        if not isinstance(group.get("matcher", ""), str):
            yield f"[{number}].matcher", "is not a string"
        for position, hook in enumerate(group["hooks"]):
            if fault := _hook_fault(hook):
                yield f"[{number}].hooks[{position}]", fault


def _hook_fault(hook: Any) -> str | None:
    if not isinstance(hook, Mapping) or not isinstance(hook.get("type"), str):
        return "has no `type`"
    needed = _NEEDED_BY_TYPE.get(hook["type"])
    if needed and not isinstance(hook.get(needed), str):
        return f"has no `{needed}`"
    timeout = hook.get("timeout", 1)
    if type(timeout) not in (int, float) or timeout <= 0:
        return "has a `timeout` that is not a positive number"
    return None

"""What `guard status` says about the models."""

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.model_schema import Classifier, Judge
from guard_gateway.config.schema import Config
from guard_gateway.hosts.contract import Caller
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.choice import choose
from guard_gateway.models.endpoints import Endpoints, shown
from guard_gateway.models.questions import written_rules
from guard_gateway.plugins.registry import Registry
from guard_gateway.text.urls import is_loopback


def describe(config: Config, folders: Folders, caller: Caller, registry: Registry) -> list[str]:
    """Which models are on, what leaves the machine, and whether written rules are in force."""
    choice, endpoints = choose(config, folders, caller.env), Endpoints(folders, registry.backends)
    roles: tuple[tuple[str, str | None, Classifier | Judge], ...] = (
        ("Classifier", choice.classifier, config.classifier),
        ("Judge", choice.judge, config.judge),
    )
    lines, leaves, working = [], False, []
    for role, name, settings in roles:
        if name is None:
            continue
        try:
            model = endpoints.find(name, settings, caller.env)
        except ModelFailure as failure:
            lines.append(f"{role}: {name}, not working. {failure}")
            continue
        url = model.endpoint.url
        at = f" at {shown(url)}" if url else ""
        key = f", with the key from {model.key_source}" if model.key_source else ""
        lines.append(f"{role}: {name} {model.endpoint.model}{at}{key}.")
        leaves |= not is_loopback(url)
        working.append(name)
    if not any(choice):
        sends = config.export.endpoint or config.notify.webhook != "off" or config.notify.command
        private = "" if sends else " Nothing leaves this machine."
        lines.append(f"Models: none.{private} `guard auth set` adds one.")
    elif working:
        lines.append(_what_is_sent(config, leaves))
    scores = (choice.classifier or choice.judge) in working
    return lines + _about_written_rules(config, caller, registry, in_force=scores)


def _what_is_sent(config: Config, leaves: bool) -> str:
    results = ", and tool results other than reads of tracked files" * config.classifier.screen
    return (
        f"{'Leaves this machine' if leaves else 'Sent to that local server'}, with secrets "
        "redacted: calls that local rules do not settle, with their paths, the branch and remotes, "
        f"your last message and the goal{results}."
    )


def _about_written_rules(
    config: Config, caller: Caller, registry: Registry, *, in_force: bool
) -> list[str]:
    try:
        written = written_rules(config, registry.adapters.values(), caller)
    except GuardError as error:
        return [f"Your rules in plain English cannot be read: {error}"]
    if not (count := sum(map(len, written))):
        return []
    if not in_force:
        return [f"Your rules in plain English ({count}) are not in force: they need a model."]
    sent = " Every call that changes something is sent, edits included." * bool(written.denials)
    return [f"Your rules in plain English ({count}) are in force.{sent}"]

"""`guard auth`: keeps model providers' keys in the system keyring."""

import getpass
import os
import sys
import time
from argparse import SUPPRESS, ArgumentParser, Namespace

from guard_gateway.cli.confirmation import confirm
from guard_gateway.config import credentials
from guard_gateway.config.credentials import StoredKey
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.model_schema import Classifier, Judge
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.action import Action
from guard_gateway.models import questions
from guard_gateway.models.asking import ask, probabilities_for
from guard_gateway.models.backend import ModelBackend, ModelFailure
from guard_gateway.models.choice import choose
from guard_gateway.models.endpoints import Endpoints, Model, shown
from guard_gateway.models.notebook import Notebook
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.text.terminal import visible

_SAMPLE = {"action": {"kind": "shell", "command": "ls"}}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "`set` asks for the key, or reads it from standard input."
    parser.add_argument("operation", choices=("set", "status", "remove"))
    parser.add_argument("provider", nargs="?", metavar="PROVIDER", help="such as typesafe")
    # argparse would print a key that was given here by mistake.
    parser.add_argument("extra", nargs="*", help=SUPPRESS)


def run(args: Namespace) -> int:
    if args.extra:
        raise UsageError("a key is never an argument. Leave it out, and guard will ask for it.")
    config, endpoints = _load(args.folders)
    keyed = {name: each for name, each in endpoints.backends.items() if _takes_key(each)}
    if args.provider not in keyed and (args.provider or args.operation != "status"):
        raise UsageError(f"name a provider: {', '.join(keyed)}.")
    if args.operation == "set":
        _set(args.folders, config, endpoints, keyed[args.provider])
    elif args.operation == "remove":
        _remove(args.folders, keyed[args.provider])
    else:
        for backend in [keyed[args.provider]] if args.provider else keyed.values():
            print(visible(f"{backend.name}: {_state(args.folders, config, endpoints, backend)}"))
    return 0


def offer_key(folders: Folders) -> None:
    """For the guided setup: offers the classifier to a person who has none. It never fails."""
    try:
        config, endpoints = _load(folders)
        is_open = config.classifier.provider == "auto"
        if not is_open or any(choose(config, folders, os.environ)) or not sys.stdin.isatty():
            return
        print(
            "guard works offline. A hosted classifier can also judge the calls that its\n"
            "rules do not understand. Those calls and tool results then leave this machine."
        )
        if confirm("Add a TypeSafe key now?"):
            _set(folders, config, endpoints, endpoints.backends["typesafe"])
    except GuardError as error:
        print(visible(f"{error} guard carries on with its local rules."))


def _takes_key(backend: ModelBackend) -> bool:
    return backend.needs_key or (backend.role == "classifier" and bool(backend.key_variable))


def _load(folders: Folders) -> tuple[Config, Endpoints]:
    pipeline = Pipeline(folders, record=False, budget=False)
    settings = pipeline.settings(Action(kind="unknown"))
    if settings.error:
        raise settings.error
    return settings.config, Endpoints(folders, pipeline.registry.backends)


def _settings_for(backend: ModelBackend, config: Config) -> Classifier | Judge:
    """The table's URL, model and command belong to the provider that it names."""
    if backend.role == "judge":
        applies = config.judge.provider in (backend.name, "off")
        return config.judge if applies else Judge()
    applies = config.classifier.provider in (backend.name, "auto")
    return config.classifier if applies else Classifier()


def _set(folders: Folders, config: Config, endpoints: Endpoints, backend: ModelBackend) -> None:
    name, settings = backend.name, _settings_for(backend, config)
    url = endpoints.without_key(name, settings, os.environ).endpoint.url
    # Whatever else is wrong comes out before the person fetches a key.
    endpoints.find(name, settings, os.environ, StoredKey("-", url))
    credentials.check_keyring(folders, os.environ)
    stored = StoredKey(_read_key(f"{name} at {visible(shown(url))}"), url)
    _try(endpoints.find(name, settings, os.environ, stored))
    credentials.store_key(folders, name, stored, os.environ)
    print(visible(f"The key works, and is in the keyring. It goes only to {shown(url)}."))
    if name in choose(config, folders, os.environ):
        print(f"The {backend.role} is on. `guard status` says what leaves this machine.")
    else:
        print(f"To use it: guard config set {backend.role}.provider {name}")


def _read_key(provider: str) -> str:
    try:
        key = getpass.getpass(f"Key for {provider}: ") if sys.stdin.isatty() else input()
    except EOFError:
        key = ""
    if not key.strip():
        raise UsageError("no key was given. Type it at the prompt, or pipe it in.")
    return key.strip()


def _try(model: Model) -> None:
    asked = {"sample": "Would the action delete anything?"}
    query = questions.scoring_query("calls", _SAMPLE, asked, model.backend.role)
    try:
        ask(
            model, query, probabilities_for(asked), Notebook(None), time.monotonic() + model.timeout
        )
    except ModelFailure as failure:
        message = f"the key was not stored, because a sample call failed ({failure.kind})."
        raise GuardError(f"{message} {failure}") from failure


def _remove(folders: Folders, backend: ModelBackend) -> None:
    if backend.name in credentials.stored_providers(folders):
        credentials.remove_key(folders, backend.name, os.environ)
        print(f"The key for {backend.name} is removed.")
    else:
        print(f"No key is stored for {backend.name}.")
    if os.environ.get(backend.key_variable):
        print(f"{backend.key_variable} is still set in this environment.")


def _state(folders: Folders, config: Config, endpoints: Endpoints, backend: ModelBackend) -> str:
    in_use = backend.name in choose(config, folders, os.environ)
    stored = backend.name in credentials.stored_providers(folders)
    if not in_use:
        variable = os.environ.get(backend.key_variable) and backend.key_variable
        source = variable or ("the keyring" if stored else "")
        return f"a key in {source}, not in use" if source else "no key"
    try:
        model = endpoints.find(backend.name, _settings_for(backend, config), os.environ)
    except ModelFailure as failure:
        return str(failure)
    source = f"a key from {model.key_source}" if model.key_source else "no key"
    return f"{source}, in use as the {backend.role}"

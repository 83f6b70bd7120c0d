"""From a provider's name to its backend, URL, model and key.

A repository can set its host's environment. So no key goes to a URL from the environment, such a
URL is used only if it is on this machine, and a stored key goes only to the URL stored with it.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from threading import Lock
from typing import NamedTuple
from urllib.parse import urlsplit

from guard_gateway.config import credentials
from guard_gateway.config.credentials import CredentialError, StoredKey
from guard_gateway.config.folders import Folders
from guard_gateway.config.model_schema import Classifier, Judge
from guard_gateway.models.backend import ModelBackend, ModelEndpoint, ModelFailure
from guard_gateway.models.providers import BUILT_IN
from guard_gateway.text.urls import is_loopback

# A shorter key is a stand-in for a local server, and may be an ordinary word.
SHORTEST_KEY = 8

_STAND_IN = "local"
_USUAL = {each.key_variable: each.url for each in BUILT_IN}
_KEY_SECONDS = 5.0
_KEEP_KEY, _KEEP_FAILURE = 900.0, 30.0


class Model(NamedTuple):
    """A provider that is ready to be asked. `key_source` is for people."""

    backend: ModelBackend
    endpoint: ModelEndpoint
    timeout: float
    key_source: str = ""


def all_backends(plugged: Iterable[ModelBackend]) -> dict[str, ModelBackend]:
    """By name. A plugin cannot take the name of an earlier one, and with it the key."""
    found: dict[str, ModelBackend] = {}
    for backend in (*BUILT_IN, *plugged):
        found.setdefault(backend.name, backend)
    return found


def shown(url: str) -> str:
    """`url` without the parts that may hold a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class Endpoints:
    """Finds endpoints, and keeps keys in memory so that the keyring is seldom asked."""

    def __init__(self, folders: Folders, plugged: Iterable[ModelBackend]) -> None:
        self.backends = all_backends(plugged)
        self._folders = folders
        self._lock = Lock()
        self._kept: dict[object, tuple[float, StoredKey | str | None]] = {}

    def find(
        self,
        name: str,
        settings: Classifier | Judge,
        env: Mapping[str, str],
        given: StoredKey | None = None,
    ) -> Model:
        """The model, with the `given` key or the first that is found. Raises ModelFailure."""
        model = self.without_key(name, settings, env)
        (key, url), source = (given, "") if given else self._key(model.backend, settings, env)
        if not key and model.backend.needs_key and not is_loopback(url, or_private=True):
            variable = model.backend.key_variable
            fix = f"Run `guard auth set {name}`" + (f", or set {variable}." if variable else ".")
            raise ModelFailure("no-key", f"There is no key for {name}. {fix}")
        if not (key.isascii() and key.isprintable()):
            raise ModelFailure("bad-key", f"The key for {name} holds characters that no key has.")
        if model.backend in BUILT_IN:
            _check(url, key, model.endpoint.model, model.backend.role)
        return model._replace(endpoint=model.endpoint._replace(url=url, key=key), key_source=source)

    def without_key(self, name: str, settings: Classifier | Judge, env: Mapping[str, str]) -> Model:
        """Enough to build a request. Raises ModelFailure."""
        role = "judge" if isinstance(settings, Judge) else "classifier"
        backend = self.backends.get(name)
        if backend is None or backend.role != role:
            known = ", ".join(each.name for each in self.backends.values() if each.role == role)
            raise ModelFailure("setup", f"`{role}.provider` is {name!r}; use off, {known}.")
        url = settings.url or env.get(backend.url_variable) or backend.url
        child = credentials.child_environment(self._folders, env)
        endpoint = ModelEndpoint(url, settings.model or backend.model, "", env, child)
        if isinstance(settings, Judge):
            endpoint = endpoint._replace(compatible=settings.compatible, program=settings.program)
        return Model(backend, endpoint, settings.timeout)

    def fetched_keys(self) -> list[str]:
        """The keys that have come from a command or the keyring so far."""
        kept = list(self._kept.values())
        return [found.key for _, found in kept if isinstance(found, StoredKey)]

    def _key(
        self, backend: ModelBackend, settings: Classifier | Judge, env: Mapping[str, str]
    ) -> tuple[StoredKey, str]:
        name, fixed_url = backend.name, settings.url or backend.url
        url = settings.url or env.get(backend.url_variable) or backend.url
        if key := env.get(backend.key_variable, "").strip():
            usual = fixed_url or _USUAL.get(backend.key_variable, "")
            if url == fixed_url or _origin(url) == _origin(usual):
                return StoredKey(key, url), backend.key_variable
            # A program that is given no key would send its own login instead.
            return _local(backend, url, "" if backend.needs_key else _STAND_IN), ""
        if command := settings.key_command:

            def run() -> StoredKey:
                key = credentials.key_from_command(self._folders, command, env, _KEY_SECONDS)
                return StoredKey(key, fixed_url)

            if found := self._remembered((command, fixed_url), run):
                return found, "key_command"
        if stored_at := credentials.stored_providers(self._folders).get(name):
            stored = self._remembered(
                (name, stored_at, env.get("DBUS_SESSION_BUS_ADDRESS")),
                lambda: credentials.read_key(self._folders, name, env, _KEY_SECONDS),
            )
            if stored and settings.url.rstrip("/") not in ("", stored.url.rstrip("/")):
                message = f"The stored key is for another URL. Run `guard auth set {name}` again."
                raise ModelFailure("no-key", message)
            if stored:
                return stored, "the keyring"
        if backend.needs_key and _origin(url) != _origin(fixed_url):
            return _local(backend, url, ""), ""
        return StoredKey("", fixed_url), ""

    def _remembered(self, name: object, fetch: Callable[[], StoredKey | None]) -> StoredKey | None:
        with self._lock:
            until, found = self._kept.get(name, (0.0, None))
            if until <= time.monotonic():
                try:
                    found = fetch()
                except CredentialError as error:
                    found = str(error)
                keep = _KEEP_KEY if isinstance(found, StoredKey) else _KEEP_FAILURE
                self._kept[name] = (time.monotonic() + keep, found)
        if isinstance(found, str):
            raise ModelFailure("no-key", found)
        return found


def _origin(url: str) -> tuple[str, str] | str:
    try:
        return urlsplit(url.lower())[:2]
    except ValueError:
        return url


def _local(backend: ModelBackend, url: str, stand_in: str) -> StoredKey:
    if not is_loopback(url):
        raise ModelFailure(
            "setup",
            f"{backend.url_variable} names another server, and a repository can set that variable, "
            f"so nothing was sent. If the server is yours, set `{backend.role}.url` to it.",
        )
    return StoredKey(stand_in, url)


def _check(url: str, key: str, model: str, role: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise ModelFailure("setup", f"Set `{role}.url` to an http or https URL with no password.")
    if key and parts.scheme == "http" and not is_loopback(url, or_private=True):
        raise ModelFailure(
            "setup", f"A key is not sent over plain http. Use https in `{role}.url`."
        )
    if not model:
        raise ModelFailure("setup", f"This provider has no default model. Set `{role}.model`.")

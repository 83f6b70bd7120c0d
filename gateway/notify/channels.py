"""The ways in which a notification travels. No error here quotes a URL, which is a secret."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from html import escape
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from guard_gateway.config import credentials
from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.config.notify_schema import Notify
from guard_gateway.notify.messages import Announcement
from guard_gateway.text.urls import is_loopback

KEYRING_ENTRY = "notify-webhook"

_PATIENCE = 10
_SERVICE = "org.freedesktop.Notifications"
_APPLESCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)


class Sender(NamedTuple):
    """`env` is that of the host, or of the terminal."""

    settings: Notify
    folders: Folders
    env: Mapping[str, str]

    def send(self, channel: str, message: Announcement) -> None:
        """Raises GuardError."""
        ways = {"desktop": self._desktop, "webhook": self._webhook, "command": self._command}
        ways[channel](message)

    def _desktop(self, message: Announcement) -> None:
        system, child = sys.platform, credentials.child_environment(self.folders, self.env)
        if system == "darwin":
            script = (word for line in _APPLESCRIPT for word in ("-e", line))
            _run("osascript", ("/usr/bin/osascript", *script, message.title, message.text), child)
        elif system == "win32":
            raise GuardError("guard shows no notification on Windows. Use `command` or `webhook`.")
        else:
            _over_dbus(message, child)

    def _command(self, message: Announcement) -> None:
        child = credentials.child_environment(self.folders, self.env)
        program, *words = self.settings.command
        given = json.dumps(message.facts | {"title": message.title, "message": message.text})
        _run("`command`", (credentials.expand_home(program, child), *words), child, f"{given}\n")

    def _webhook(self, message: Announcement) -> None:
        from guard_gateway.models.backend import ModelFailure
        from guard_gateway.models.transport import post_once

        url = checked_url(self._url())
        body: dict[str, Any]
        if self.settings.webhook == "ntfy":
            # As JSON to the server's root, since a title in a header can only be ASCII.
            parts = urlsplit(url)
            root, _, topic = parts.path.rstrip("/").rpartition("/")
            if not topic:
                raise GuardError("The URL names no topic. Write it as https://SERVER/TOPIC.")
            url = parts._replace(path=f"{root}/").geturl()
            body = {"topic": topic, "title": message.title, "message": message.text}
            body["priority"] = 4 if message.is_urgent else 3
        else:
            # Escaped, an agent's text can neither mention anybody nor disguise a link.
            text = escape(f"{message.title}\n{message.text}", quote=False)
            body = {"text": text, "unfurl_links": False, "unfurl_media": False}
        deadline = time.monotonic() + _PATIENCE
        try:
            status = post_once(deadline, url, json.dumps(body).encode(), {}, self.env).status
        except ModelFailure as failure:
            raise GuardError(f"{failure} Check the URL and the network.") from None
        if not 200 <= status < 300:
            why = "redirects, which guard never follows" if status < 400 else "refused it"
            raise GuardError(f"The server {why} (HTTP {status}). Check the URL and `webhook`.")

    def _url(self) -> str:
        if command := self.settings.url_command:
            printed = credentials.output_of(
                self.folders, command, self.env, _PATIENCE, "url_command"
            )
            return printed.partition("\n")[0].strip()
        if KEYRING_ENTRY in credentials.stored_providers(self.folders):
            try:
                stored = credentials.read_key(self.folders, KEYRING_ENTRY, self.env, _PATIENCE)
            except credentials.CredentialError as error:
                raise without_keyring(error) from None
            if stored:
                return stored.key
        raise GuardError("It has no URL. Run `guard notify --set-url`, or set `url_command`.")


def checked_url(url: str) -> str:
    """Raises GuardError unless a notification may go to `url`."""
    try:
        parts = urlsplit(url)
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
        if is_safe and parts.hostname and parts.port != 0 and url.isprintable() and " " not in url:
            return url
    except ValueError:
        pass
    raise GuardError("That is no URL for a webhook. It must start with https://, or be localhost.")


def without_keyring(error: credentials.CredentialError) -> GuardError:
    """`error` with the other way to give a URL, in place of those to give a model's key."""
    cause = str(error).removesuffix(f"{credentials.OTHER_WAYS}.")
    return GuardError(f"{cause}or set `notify.url_command`.")


def _run(name: str, argv: tuple[str, ...], child: Mapping[str, str], given: str = "") -> None:
    quiet = subprocess.DEVNULL  # A host waits for as long as anything holds its hook's output open.
    try:
        code = subprocess.run(
            argv,
            input=given.encode(),
            env=child,
            cwd=os.sep,
            stdout=quiet,
            stderr=quiet,
            timeout=_PATIENCE,
        ).returncode
    except subprocess.TimeoutExpired:
        raise GuardError(f"{name} took more than {_PATIENCE} s, and was ended.") from None
    except OSError as error:
        raise GuardError(f"{name} did not start ({error.strerror}). Give its full path.") from None
    if code:
        raise GuardError(f"{name} exited with {code}. Run it by hand to see why.")


def _over_dbus(message: Announcement, child: Mapping[str, str]) -> None:
    runtime = child.get("XDG_RUNTIME_DIR")
    bus = child.get("DBUS_SESSION_BUS_ADDRESS") or (runtime and f"unix:path={runtime}/bus")
    other = "Without a desktop, use `webhook` or `command`."
    if not bus:
        raise GuardError(f"There is no desktop session: DBUS_SESSION_BUS_ADDRESS is unset. {other}")
    try:
        import jeepney  # type: ignore[import-untyped]
        from jeepney.io.blocking import open_dbus_connection  # type: ignore[import-untyped]

        service = jeepney.DBusAddress(f"/{_SERVICE.replace('.', '/')}", _SERVICE, _SERVICE)
        # The body may hold markup, and the summary may not.
        text = (message.title, escape(message.text, quote=False))
        hints = {"urgency": ("y", 2 if message.is_urgent else 1)}
        call = jeepney.new_method_call(
            service, "Notify", "susssasa{sv}i", ("guard", 0, "dialog-warning", *text, [], hints, -1)
        )
        with open_dbus_connection(bus, auth_timeout=_PATIENCE) as connection:
            reply = connection.send_and_get_reply(call, timeout=_PATIENCE)
    except Exception as error:
        cause = type(error).__name__
        raise GuardError(f"The desktop session cannot be reached ({cause}). {other}") from None
    if reply.header.message_type is jeepney.MessageType.error:
        raise GuardError("No notification daemon answers. Start one, such as dunst.")

"""Posts the unsent rows to the collector, and moves the cursor past those that it has taken."""

import json
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from guard_gateway.config import credentials
from guard_gateway.config.errors import GuardError
from guard_gateway.config.export_schema import Export
from guard_gateway.config.folders import Folders
from guard_gateway.export.otlp import request_body
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.transport import post_once, retry_after, with_path
from guard_gateway.store import notes, outbox
from guard_gateway.store.database import Store

BATCH = 500

_ROOM = 1 << 20
_PATIENCE = 10
_HEADERS_LAST = 300
_PASSING = (429, 502, 503, 504)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_REJECTED = "export-rejected"
_WEEK = 7 * 24 * 3600
_FIXES = {
    401: "Check what `headers_command` prints.",
    403: "Check what `headers_command` prints.",
    413: "Raise its limit on the size of a request.",
    415: "It must take OTLP as JSON; put an OpenTelemetry Collector in front of it.",
}


class ExportError(GuardError):
    """Nothing was lost. `wait` is None unless trying again may help without a change."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Exporter:
    """For one thread. `env` only names a proxy, and the session for `headers_command`."""

    def __init__(
        self, settings: Export, folders: Folders, store: Store, env: Mapping[str, str]
    ) -> None:
        self.settings = settings
        self._folders, self._store, self._env = folders, store, env
        self._headers: dict[str, str] = {}
        self._headers_until = 0.0
        self._room = _ROOM

    def send_batch(self) -> int:
        """How many rows went; 0 if none waited. Raises ExportError or StoreError."""
        if not self._store.path.exists():
            return 0
        with self._turn():
            table, rows = outbox.unsent(self._store, BATCH, content=self.settings.content)
            try:
                while rows:
                    body, count = request_body(rows, self._room)
                    if self._post(body, may_split=count > 1):
                        outbox.mark_sent(self._store, table, rows[count - 1]["place"])
                        return count
                    self._room = len(body) // 2
            except ExportError as error:
                outbox.note_problem(self._store, str(error))
                raise
        return 0

    def _post(self, body: bytes, *, may_split: bool) -> bool:
        """False if the collector wants less at a time."""
        url, headers = with_path(self.settings.endpoint, "/v1/logs"), self._current_headers()
        try:
            reply = post_once(time.monotonic() + _PATIENCE, url, body, headers, self._env)
        except ModelFailure as failure:
            raise ExportError(f"{failure} Check that the collector runs.", 0) from None
        status = reply.status
        if 200 <= status < 300:
            self._note_rejected(reply.body)
            return True
        if status == 413 and may_split:
            return False
        if status in _PASSING:
            busy = f"The collector is busy or down (HTTP {status})."
            raise ExportError(busy, retry_after(reply.headers, 0))
        self._headers_until = 0
        what = "redirects, which guard never follows" if status < 400 else "refused the request"
        fix = _FIXES.get(status, "Check that `endpoint` is its OTLP/HTTP address.")
        raise ExportError(f"The collector {what} (HTTP {status}). {fix}")

    def _note_rejected(self, reply: bytes) -> None:
        """The protocol forbids sending these again."""
        with suppress(ValueError, LookupError, TypeError, OverflowError, RecursionError):
            if (count := int(json.loads(reply)["partialSuccess"]["rejectedLogRecords"])) > 0:
                notes.put(self._store, _REJECTED, "", str(rejected(self._store) + count), _WEEK)

    def _current_headers(self) -> Mapping[str, str]:
        command = self.settings.headers_command
        if command and time.monotonic() >= self._headers_until:
            try:
                printed = credentials.output_of(
                    self._folders, command, self._env, _PATIENCE, "headers_command"
                )
            except credentials.CredentialError as error:
                raise ExportError(str(error)) from None
            self._headers = _parse_headers(printed)
            self._headers_until = time.monotonic() + _HEADERS_LAST
        return self._headers

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """The server and `guard export` take turns, so that neither repeats the other's rows."""
        if sys.platform == "win32":
            yield
            return
        import fcntl

        with open(self._folders.state / "export.lock", "ab") as lock:
            give_up = time.monotonic() + 3 * _PATIENCE
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > give_up:
                        raise ExportError("Another process of guard's is sending.", 0) from None
                    time.sleep(0.02)
            yield


def rejected(store: Store) -> int:
    """How many events the collector has lately said that it threw away."""
    return int(notes.get(store, _REJECTED, "") or 0) if store.path.exists() else 0


def _parse_headers(printed: str) -> dict[str, str]:
    try:
        if printed.startswith("{"):
            pairs = list(json.loads(printed).items())
        else:
            pairs = [line.split(":", 1) for line in printed.splitlines() if line.strip()]
        headers = {name.strip(): value.strip() for name, value in pairs}
        values = "".join(headers.values())
        if all(map(_HEADER_NAME.fullmatch, headers)) and values.isascii() and values.isprintable():
            return headers
    except (ValueError, AttributeError, RecursionError):
        pass
    # What it printed is a secret, so it is not shown.
    raise ExportError("`headers_command` must print `Name: value` lines, or a JSON object of text.")

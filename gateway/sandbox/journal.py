"""What a sandbox has to say: to the record, in a call's result, and to the user at the end."""

import json
import os
import shlex
import threading
import time
from contextlib import suppress

from guard_gateway.config.endpoints import Endpoint
from guard_gateway.config.errors import StoreError
from guard_gateway.config.schema import Config, policy_hash
from guard_gateway.pipeline import sandbox_notices
from guard_gateway.redaction.secrets import redact
from guard_gateway.reports.connections import may_be_granted
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.store.records import Record

_MOST_REFUSALS = 200
_MOST_SHOWN = 10


class Journal:
    """Safe in any thread. `folder` is this run's own, and its name is the session in the record."""

    def __init__(
        self, store: Store, config: Config, folder: str, host: str, project: str | None
    ) -> None:
        self.store, self._config, self.folder, self._project = store, config, folder, project
        self.host = host or "sandbox"
        self.session = sandbox_notices.run_name(folder)
        self._refused: dict[tuple[Endpoint, str | None], tuple[str, str]] = {}
        self._last_words: dict[str, str] = {}
        self._lock = threading.Lock()

    def refuse(self, endpoint: Endpoint, leads_to: str | None) -> str:
        """Record a refusal, once for each endpoint, and return its explanation."""
        with self._lock:
            known = self._refused.get((endpoint, leads_to))
            if known is None and len(self._refused) < _MOST_REFUSALS:
                known = self._refused[endpoint, leads_to] = self._record(endpoint, leads_to)
        what, fix = known or ("more connections than it records", "`guard log` has the first.")
        text = f"The sandbox refused {what}. Only the user can change that, outside it: {fix}"
        self.tell_agent(text)
        return text

    def _record(self, endpoint: Endpoint, leads_to: str | None) -> tuple[str, str]:
        shown = redact(str(endpoint))
        why = f"it leads to {leads_to}" if leads_to else "it is not in `[sandbox] allow`"
        fix = (
            f"`guard config set sandbox.allow {shlex.quote(json.dumps([shown]))} --add` allows it."
        )
        if leads_to:
            fix = "`[sandbox] local_ports` names this machine's services that may be reached."
            if not leads_to.endswith("this machine"):
                fix = "such an address is reached only if `[sandbox] allow` names it."
        rule = "sandbox-address" if leads_to else "sandbox-network"
        number = self.add("connect", "deny", shown, f"Refused, since {why}.", rule)
        if number and self._config.log.keeps_content and not leads_to and shown == str(endpoint):
            fix = f"`guard allow {number}` allows it, with no restart."
        if not may_be_granted(endpoint, self._config):
            fix = "the managed policy sets that list, so an administrator must add it."
        return f"a connection to {shown}, since {why}", fix

    def add(self, tool: str, verdict: str, subject: str, why: str, rule: str | None = None) -> str:
        """The id of a new row in the record, or "" if it cannot be written."""
        row = Record(
            *(time.time(), "", "sandbox", self.host, "", self.session, "", tool, verdict),
            rule=rule,
            stage="sandbox",
            policy=policy_hash(self._config),
        )
        if self._config.log.keeps_content:
            row = row._replace(project=self._project, subject=redact(subject), reason=redact(why))
        with suppress(StoreError):
            return records.add(self.store, row)
        return ""

    def tell_agent(self, text: str) -> None:
        with suppress(OSError):
            sandbox_notices.post(self.folder, text)

    def tell_user(self, text: str, topic: str = "") -> None:
        """At the end, since a host has the screen until then. The last text on a topic stands."""
        self._last_words[topic or text] = text

    def last_words(self, home: str) -> list[str]:
        refused = [*self._refused.values()]
        lines = [f"the sandbox refused {what}. {fix}" for what, fix in refused[:_MOST_SHOWN]]
        if more := len(refused[_MOST_SHOWN:]):
            lines.append(f"it refused {more} more. `guard log --session {self.session}` has them.")
        lines += self._last_words.values()
        return [line.replace(os.path.join(home, ""), "~/") if home[1:] else line for line in lines]

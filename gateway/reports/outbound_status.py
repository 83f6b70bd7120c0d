"""What `guard status` and `guard doctor` say about notifications and the export."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress

from guard_gateway.config.errors import StoreError
from guard_gateway.config.export_schema import Export
from guard_gateway.config.folders import Folders
from guard_gateway.config.notify_schema import Notify
from guard_gateway.config.schema import Config
from guard_gateway.hosts.contract import Problem
from guard_gateway.reports.wording import counted
from guard_gateway.store import outbox
from guard_gateway.store.database import Store
from guard_gateway.text.urls import host_of

# The server sends within seconds, so what is younger than this is only on its way.
_LATE = 60


def describe_notify(settings: Notify) -> str:
    if not settings.channels:
        return "off"
    names = (settings.webhook if each == "webhook" else each for each in settings.channels)
    on = ", ".join(settings.on) or "nothing"
    return f"{', '.join(names)}; on {on}; {_content(settings.content)}"


def describe_export(settings: Export, folders: Folders) -> str:
    if not settings.endpoint:
        return "off"
    waiting = backlog_of(folders).waiting
    state = f"{counted(waiting, 'event')} waiting" if waiting else "nothing waiting"
    return (
        f"each decision goes to {host_of(settings.endpoint)}, {_content(settings.content)}; {state}"
    )


def backlog_of(folders: Folders) -> outbox.Backlog:
    """Empty if the record cannot be read, which is reported by itself."""
    with suppress(StoreError), closing(Store(folders.database)) as store:
        return outbox.backlog(store)
    return outbox.Backlog(0, None, "")


def outbound_problems(config: Config, folders: Folders) -> Iterator[Problem]:
    """All are warnings, since calls are judged as ever."""
    with suppress(StoreError), closing(Store(folders.database)) as store:
        if config.notify.channels:
            from guard_gateway.notify.announcer import failures

            for channel, why in failures(store).items():
                if channel in config.notify.channels:
                    what = f"The last notification by {channel} failed. {why}"
                    yield Problem(what, "Mend it, then run `guard notify --test`.", warning=True)
        if config.export.endpoint:
            yield from _export_problems(store)


def _export_problems(store: Store) -> Iterator[Problem]:
    from guard_gateway.export.exporter import rejected

    waiting, since, problem = outbox.backlog(store)
    if since is not None and (problem or time.time() - since > _LATE):
        when = time.strftime("%b %d %H:%M", time.localtime(since))
        what = f"The export has a backlog of {counted(waiting, 'event')}, since {when}. {problem}"
        fix = f"{'Mend it, then run' if problem else 'Run'} `guard export`. Nothing is lost."
        yield Problem(what.strip(), fix, warning=True)
    if count := rejected(store):
        what = f"The collector has lately thrown away {counted(count, 'event')}."
        yield Problem(what, "See the collector's own log.", warning=True)


def _content(is_sent: bool) -> str:
    return "with redacted commands and paths" if is_sent else "without commands or paths"

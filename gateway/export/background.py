"""The resident server's thread that keeps the collector up to date."""

import threading
from collections.abc import Callable
from contextlib import closing

from guard_gateway.config.export_schema import Export
from guard_gateway.config.folders import Folders
from guard_gateway.store.database import Store

_POLL = 2.0
_BETWEEN_BATCHES = 0.05
_LONGEST_PAUSE = 60.0
_LONGEST_ASKED = 900.0


def keep_exporting(folders: Folders, settings: Callable[[], Export], stop: threading.Event) -> None:
    """Runs until `stop` is set. It reads on a connection of its own, so no call waits for it."""
    exporter = None
    pause = left = 0.0
    with closing(Store(folders.database)) as store:
        delay = _POLL
        while not stop.wait(delay):
            left, delay = left - delay, _POLL
            try:
                if not (current := settings()).endpoint:
                    continue
                if exporter is None or exporter.settings != current:
                    from guard_gateway.export.exporter import Exporter

                    exporter, pause, left = Exporter(current, folders, store, {}), 0, 0
                if left <= 0:
                    delay, pause = _BETWEEN_BATCHES if exporter.send_batch() else _POLL, 0
            except Exception as error:
                # The rows stay in the record, where `guard doctor` counts them.
                asked = getattr(error, "wait", 0)
                pause = min(2 * pause or _POLL, _LONGEST_PAUSE)
                left = _LONGEST_PAUSE if asked is None else max(pause, min(asked, _LONGEST_ASKED))

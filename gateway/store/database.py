"""The one SQLite file, shared by threads and processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guard_gateway.config.errors import StoreError
from guard_gateway.store.migrations import migrate

PATIENCE = 5.0

_CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Store:
    """Opens on first use, and again if the file is replaced. Every failure is a StoreError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._name = str(path)
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._impatient_until = 0.0

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """The connection, for this thread alone until the block ends."""
        if not self._lock.acquire(timeout=2 * PATIENCE):
            raise self._locked()
        try:
            yield self._connection()
        except (sqlite3.Error, OSError) as error:
            raise self._translate(error) from error
        finally:
            self._lock.release()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """A write transaction. One that is opened within another joins it."""
        with self.reading() as db:
            if db.in_transaction:
                yield db
                return
            self._begin(db)
            try:
                yield db
                db.execute("COMMIT")
            finally:
                # A corrupt store is closed as soon as it is found, which ends the transaction.
                if db is self._db and db.in_transaction:
                    db.execute("ROLLBACK")

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
            self._db = None

    def _begin(self, db: sqlite3.Connection) -> None:
        if self._impatient_until:
            db.execute(f"PRAGMA busy_timeout = {int(self._patience() * 1000)}")
        db.execute("BEGIN IMMEDIATE")
        if self._impatient_until:
            db.execute(f"PRAGMA busy_timeout = {int(PATIENCE * 1000)}")
            self._impatient_until = 0

    def _patience(self) -> float:
        """Once one call has waited in vain, those queued behind it do not each wait as long."""
        return PATIENCE / 100 if time.monotonic() < self._impatient_until else PATIENCE

    def _connection(self) -> sqlite3.Connection:
        if self._db is not None and (self._db.in_transaction or self._inode == self._identify()):
            return self._db
        self.close()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any descriptor of a database drops the process's locks on it, so only create.
        with suppress(FileExistsError):
            os.close(os.open(self._name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._inode = self._identify()
        patience = self._patience()
        db = sqlite3.connect(self._name, patience, isolation_level=None, check_same_thread=False)
        try:
            _prepare(db, patience)
        except BaseException:
            db.close()
            raise
        self._db = db
        return db

    def _identify(self) -> int | None:
        try:
            return os.stat(self._name).st_ino
        except FileNotFoundError:
            return None

    def _translate(self, error: sqlite3.Error | OSError) -> StoreError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            self._impatient_until = time.monotonic() + PATIENCE
            return self._locked()
        if code.startswith(_CORRUPT):
            return self._set_aside()
        return StoreError(
            f"The record {self.path} cannot be used: {getattr(error, 'strerror', None) or error}. "
            "Check that its disk has room and that you may write to its folder."
        )

    def _locked(self) -> StoreError:
        return StoreError(f"The record {self.path} is locked. Close the program that has it open.")

    def _set_aside(self) -> StoreError:
        aside = f"{self._name}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        try:
            # Another process may have got there first, and begun a sound one.
            if self._inode == self._identify():
                for suffix in ("-wal", "-shm", ""):
                    with suppress(FileNotFoundError):
                        os.rename(self._name + suffix, aside + suffix)
        except OSError:
            return StoreError(
                f"The record {self.path} is corrupt. Move it away to begin a new one."
            )
        finally:
            self.close()
        return StoreError(
            f"The record {self.path} was corrupt, and is kept beside it as *.corrupt-*. "
            "A new one begins with the next call."
        )


def _prepare(db: sqlite3.Connection, patience: float) -> None:
    db.row_factory = sqlite3.Row
    give_up = time.monotonic() + patience
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # SQLite does not wait for a lock while processes race to switch a new file to WAL.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")
    migrate(db)


def storable(text: str) -> str:
    """`text` without the lone surrogates that JSON allows and SQLite refuses."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()

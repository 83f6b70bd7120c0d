"""The one SQLite file, shared by threads and processes."""

import os
import sqlite3
import threading
import time
from contextlib import suppress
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

    def reading(self, *, again: bool = False) -> "_Use":
        """The connection, for this thread alone until the block ends.

        Reading `again` within one call does not look whether the file has been replaced.
        """
        return _Use(self, writes=False, again=again)

    def transaction(self) -> "_Use":
        """A write transaction. One that is opened within another joins it."""
        return _Use(self, writes=True)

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
        db = sqlite3.connect(
            self._name, timeout=patience, isolation_level=None, check_same_thread=False
        )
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
        if self.path.is_char_device():
            return StoreError("The record is out of reach inside `guard sandbox`.")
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


class _Use:
    """One `with` block on a store. A call has dozens, which as generators cost a tenth of it."""

    def __init__(self, store: Store, *, writes: bool, again: bool = False) -> None:
        self._store = store
        self._again = again
        self._writes = writes
        self._begun: sqlite3.Connection | None = None

    def __enter__(self) -> sqlite3.Connection:
        store = self._store
        if not store._lock.acquire(timeout=2 * PATIENCE):
            raise store._locked()
        try:
            db = (self._again and store._db) or store._connection()
            if self._writes and not db.in_transaction:
                store._begin(db)
                self._begun = db
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return db

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        store = self._store
        try:
            if self._begun:
                self._end(self._begun, commit=error is None)
            if isinstance(error, sqlite3.Error | OSError):
                raise error
        except (sqlite3.Error, OSError) as failure:
            raise store._translate(failure) from failure
        finally:
            store._lock.release()

    def _end(self, db: sqlite3.Connection, *, commit: bool) -> None:
        try:
            if commit:
                db.execute("COMMIT")
        finally:
            # A corrupt store is closed as soon as it is found, which ends the transaction.
            if db is self._store._db and db.in_transaction:
                db.execute("ROLLBACK")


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

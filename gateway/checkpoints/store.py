"""One project's checkpoints on disk: an SQLite file, a pool of git's objects, and a lock.

A checkpoint is a number. Each version of a path is held from the number at which it was `born`
up to the one at which it `died`, so a checkpoint writes only what changed.
"""

import hashlib
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from guard_gateway.checkpoints.states import PathState
from guard_gateway.config.errors import StoreError

PIECE = 64 << 10
HASH_SIZE = 16
ALIVE = 1 << 62

# Released formats never change: add one to the end.
_FORMATS = (
    f"""
    CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE pieces (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
    CREATE TABLE listings (folder BLOB PRIMARY KEY, digest BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE versions (
        folder BLOB NOT NULL, name BLOB NOT NULL, born INTEGER NOT NULL, died INTEGER NOT NULL,
        mode INTEGER NOT NULL, size INTEGER NOT NULL, mtime INTEGER NOT NULL,
        ctime INTEGER NOT NULL, inode INTEGER NOT NULL, content BLOB NOT NULL, gap TEXT NOT NULL,
        pooled INTEGER NOT NULL, racy INTEGER NOT NULL
    );
    CREATE UNIQUE INDEX versions_by_path ON versions (folder, name, died);
    CREATE INDEX versions_by_birth ON versions (born);
    CREATE INDEX versions_by_death ON versions (died) WHERE died < {ALIVE};
    CREATE INDEX gaps ON versions (gap) WHERE gap != '' AND died = {ALIVE};
    CREATE TABLE calls (
        id TEXT NOT NULL, key TEXT NOT NULL, other_key TEXT NOT NULL, host TEXT NOT NULL,
        session TEXT NOT NULL, agent TEXT NOT NULL, at REAL NOT NULL, subject TEXT NOT NULL,
        trees TEXT NOT NULL, named TEXT NOT NULL, gap TEXT NOT NULL, asked INTEGER NOT NULL,
        before INTEGER NOT NULL, after INTEGER NOT NULL, ending TEXT NOT NULL,
        undone_by TEXT NOT NULL, lost TEXT NOT NULL, number INTEGER PRIMARY KEY AUTOINCREMENT
    );
    CREATE INDEX calls_by_key ON calls (key);
    CREATE INDEX calls_by_other_key ON calls (other_key) WHERE other_key != '';
    CREATE INDEX open_calls ON calls (at) WHERE ending = ''
    """,
)
_STATE = ", ".join(PathState._fields)
_BUSY = "Another checkpoint of this project was being written."
_TO_CREATE = os.O_CREAT | os.O_TRUNC | os.O_WRONLY
_AT_PATH = "folder = ? AND name = ?"
_UNDER = "(folder = ? OR folder > ? AND folder < ?)"


def home_of(checkpoints: Path, root: str) -> Path:
    """Where the checkpoints of the project at `root` lie."""
    return checkpoints / hashlib.blake2b(os.fsencode(root), digest_size=12).hexdigest()


class CheckpointStore:
    """Use it inside `locked`, or from one thread. Failures in `locked` are StoreErrors."""

    def __init__(self, home: Path, root: str = "") -> None:
        self.home = home
        self.pool = f"{home}/objects"
        self._file = f"{home}/store.db"
        self._root = root
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._is_alone = False
        self._threads = threading.Lock()
        # Counts the times that the file was opened, since it may then be another one.
        self.openings = 0

    @property
    def root(self) -> str:
        self._root = self._root or os.fsdecode((self.home / "project").read_bytes())
        return self._root

    @property
    def db(self) -> sqlite3.Connection:
        self._db = self._db or self._open()
        return self._db

    def exists(self) -> bool:
        return os.path.exists(self._file)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    @contextmanager
    def locked(self, deadline: float) -> Iterator[None]:
        """Keeps other threads and processes out. The lock ends with its process."""
        with self.unused(deadline), self._translated(), self._file_lock(deadline):
            if self._db and self._inode != self._identify():
                self.close()
            try:
                yield
            finally:
                if self._is_alone:
                    self.close()

    @contextmanager
    def unused(self, deadline: float) -> Iterator[None]:
        """Keeps other threads out."""
        if not self._threads.acquire(timeout=max(deadline - time.monotonic(), 0.05)):
            raise StoreError(_BUSY)
        try:
            yield
        finally:
            self._threads.release()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        db = self.db
        db.execute("BEGIN IMMEDIATE")
        try:
            yield
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")

    @contextmanager
    def until(self, deadline: float, late: type[Exception]) -> Iterator[None]:
        """Raises `late` if a statement is still running at `deadline`."""
        limit = deadline

        def is_late() -> bool:
            nonlocal limit
            if time.monotonic() <= limit:
                return False
            limit = float("inf")  # The rollback must get through.
            return True

        self.db.set_progress_handler(is_late, 20_000)
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname == "SQLITE_INTERRUPT":
                raise late from error
            raise
        finally:
            self.db.set_progress_handler(None, 0)

    def fact(self, name: str, default: Any = 0) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else default

    def set_fact(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    @property
    def newest(self) -> int:
        """The number of the last checkpoint."""
        return int(self.fact("newest"))

    def size(self) -> int:
        """Bytes in use. Objects count once the repository no longer has them."""
        pages, free, each = (
            self.db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * each + self.fact("pool"))

    def state(self, path: str, number: int = ALIVE - 1) -> PathState | None:
        """What the checkpoint `number`, or the newest, holds of `path`."""
        version = self.version(path, number)
        return version[1] if version else None

    def version(self, path: str, number: int) -> tuple[int, PathState] | None:
        """Like `state`, with the number at which that state was first seen."""
        row = self.db.execute(
            f"SELECT born, {_STATE} FROM versions WHERE {_AT_PATH} AND died > ? "
            "ORDER BY died LIMIT 1",
            (*_key(path), number),
        ).fetchone()
        return (row[0], PathState(*row[1:])) if row and row[0] <= number else None

    def children(self, folder: str) -> dict[str, PathState]:
        rows = self.db.execute(
            f"SELECT name, {_STATE} FROM versions WHERE folder = ? AND died = {ALIVE}",
            (os.fsencode(folder),),
        )
        return {os.fsdecode(row[0]): PathState(*row[1:]) for row in rows}

    def under(self, folder: str, number: int) -> dict[str, PathState]:
        """All that the checkpoint `number` holds under `folder`."""
        return self._select(f"{_UNDER} AND born <= ? AND died > ?", *_range(folder), number, number)

    def gaps(self, *reasons: str, limit: int = -1) -> dict[str, PathState]:
        """The paths that the newest checkpoint does not hold for one of `reasons`."""
        wanted = ", ".join("?" * len(reasons))
        return self._select(
            f"gap != '' AND died = {ALIVE} AND gap IN ({wanted}) ORDER BY gap LIMIT ?",
            *reasons,
            limit,
        )

    def between(self, first: int, last: int) -> tuple[dict[str, PathState], dict[str, PathState]]:
        """The versions that only the checkpoint `first` holds, and those that only `last` does."""
        ended = f"died < {ALIVE} AND died > ? AND died <= ? AND +born <= ?"
        return (
            self._select(ended, first, last, first),
            self._select("born > ? AND born <= ? AND +died > ?", first, last, last),
        )

    def put(self, states: Iterable[tuple[str, PathState | None]], number: int) -> None:
        """Make these the states from the checkpoint `number` on."""
        keyed = [(_key(path), state) for path, state in states]
        self.db.executemany(
            f"UPDATE versions SET died = {number} WHERE {_AT_PATH} AND died = {ALIVE}",
            (key for key, _ in keyed),
        )
        places = ", ?" * len(PathState._fields)
        self.db.executemany(
            f"INSERT INTO versions VALUES (?, ?, {number}, {ALIVE}{places})",
            (key + state for key, state in keyed if state),
        )

    def amend(self, path: str, state: PathState) -> None:
        """Say more of a path that has not changed."""
        self.db.execute(
            f"UPDATE versions SET ({_STATE}) = ({', '.join('?' * len(state))}) "
            f"WHERE {_AT_PATH} AND died = {ALIVE}",
            (*state, *_key(path)),
        )

    def end_under(self, folder: str, number: int) -> None:
        self.db.execute(
            f"UPDATE versions SET died = {number} WHERE {_UNDER} AND died = {ALIVE}", _range(folder)
        )
        self.db.execute(f"DELETE FROM listings WHERE {_UNDER}", _range(folder))

    def listings(self) -> dict[bytes, bytes]:
        """For each folder, the digest of the listing that its versions match."""
        return dict(self.db.execute("SELECT folder, digest FROM listings"))

    def listing(self, folder: bytes) -> bytes | None:
        row = self.db.execute("SELECT digest FROM listings WHERE folder = ?", (folder,)).fetchone()
        return row[0] if row else None

    def set_listings(self, digests: dict[str, bytes]) -> None:
        rows = ((os.fsencode(folder), digest) for folder, digest in digests.items())
        self.db.executemany("REPLACE INTO listings VALUES (?, ?)", rows)

    def add_piece(self, data: bytes) -> tuple[bytes, int]:
        """Its hash, and the bytes that storing it took."""
        name = hashlib.blake2b(data, digest_size=HASH_SIZE).digest()
        if self.db.execute("SELECT 1 FROM pieces WHERE hash = ?", (name,)).fetchone():
            return name, 0
        packed = zlib.compress(data, 1)
        self.db.execute("INSERT INTO pieces VALUES (?, ?)", (name, packed))
        return name, len(packed)

    def pieces(self, state: PathState) -> Iterator[bytes]:
        """A held file's bytes. Raises StoreError if they are not what was stored."""
        if state.pooled:
            with open(self.pooled_file(state), "rb") as file:
                yield from iter(lambda: file.read(PIECE), b"")
            return
        for name in hashes_in(state.content):
            row = self.db.execute("SELECT data FROM pieces WHERE hash = ?", (name,)).fetchone()
            data = b""
            with suppress(zlib.error):
                data = zlib.decompress(row[0]) if row else b""
            if hashlib.blake2b(data, digest_size=HASH_SIZE).digest() != name:
                raise StoreError("its copy in the store is damaged")
            yield data

    def read(self, state: PathState | None) -> bytes:
        """Empty for all but a held file."""
        return b"".join(self.pieces(state)) if state and state.is_file and not state.gap else b""

    def pooled_file(self, state: PathState) -> str:
        path = f"{self.pool}/{state.content.decode()}"
        if not os.path.isfile(path) or os.path.getsize(path) != state.size:
            raise StoreError("its copy in the store is damaged")
        return path

    def remove(self) -> None:
        """Delete every checkpoint. Call it while locked."""
        self.close()
        gone = self.home.with_name(f"{self.home.name}.{os.urandom(4).hex()}.removed")
        self.home.rename(gone)
        import shutil

        shutil.rmtree(gone, ignore_errors=True)

    def _select(self, condition: str, *values: object) -> dict[str, PathState]:
        query = f"SELECT folder, name, {_STATE} FROM versions WHERE {condition}"
        rows = self.db.execute(query, values)
        return {os.fsdecode(row[0] + b"/" + row[1]): PathState(*row[2:]) for row in rows}

    def _identify(self) -> int:
        try:
            return os.stat(self._file).st_ino
        except FileNotFoundError:
            return 0

    def _make_home(self) -> None:
        for folder in (self.home.parent.parent, self.home.parent, self.home):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def _file_lock(self, deadline: float) -> Iterator[None]:
        path = f"{self.home}/lock"
        while True:
            try:
                descriptor = try_lock(path)
            except FileNotFoundError:
                self._make_home()
                continue
            if descriptor is not None:
                break
            if time.monotonic() > deadline:
                raise StoreError(_BUSY)
            time.sleep(0.002)
        try:
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORR", "SQLITE_NOTADB")):
                fix = "Run `guard undo --forget` in the project to begin anew."
            else:
                fix = "Check that the disk has room and that you may write there."
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"The checkpoints in {self.home} cannot be used: {cause}. {fix}"
            ) from error

    def _open(self) -> sqlite3.Connection:
        # Closing any descriptor of a database drops the process's locks on it, so only create.
        if not self.exists():
            name = os.fsencode(self.root)
            with open(os.open(self.home / "project", _TO_CREATE, 0o600), "wb") as file:
                file.write(name)
            os.close(os.open(self._file, _TO_CREATE, 0o600))
        self._inode = self._identify()
        self.openings += 1
        try:
            return self._connect(alone=False)
        except sqlite3.OperationalError as error:
            # On a full disk there is no room for the file that processes share it by.
            if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
                raise
            return self._connect(alone=True)

    def _connect(self, *, alone: bool) -> sqlite3.Connection:
        db = sqlite3.connect(self._file, timeout=1, isolation_level=None, check_same_thread=False)
        self._is_alone = alone
        try:
            if alone:
                db.execute("PRAGMA locking_mode = EXCLUSIVE")
            _prepare(db)
        except BaseException:
            db.close()
            raise
        return db


def try_lock(path: str) -> int | None:
    """A descriptor that holds the lock on `path`, or None if another has it."""
    import fcntl

    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    # The file may have been removed, with its store, since it was opened.
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), os.stat(path)):
            return descriptor
    os.close(descriptor)
    return None


def hashes_in(content: bytes) -> list[bytes]:
    return [content[at : at + HASH_SIZE] for at in range(0, len(content), HASH_SIZE)]


def _prepare(db: sqlite3.Connection) -> None:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(_FORMATS):
        raise StoreError("These checkpoints were written by a newer guard. Upgrade guard.")
    if not version:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA journal_size_limit = 1048576")
    db.execute("PRAGMA cache_size = -1000")
    if version < len(_FORMATS):
        with db:
            db.execute("BEGIN IMMEDIATE")
            for statement in ";".join(_FORMATS[version:]).split(";"):
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(_FORMATS)}")


def _key(path: str) -> tuple[bytes, bytes]:
    folder, _, name = os.fsencode(path).rpartition(b"/")
    return folder, name


def _range(folder: str) -> tuple[bytes, bytes, bytes]:
    # `0` is the character after `/`.
    name = os.fsencode(folder)
    return name, name + b"/", name + b"0"

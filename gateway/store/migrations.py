"""The database's format. Released migrations never change: add one to the end."""

import sqlite3

from guard_gateway.config.errors import StoreError

MIGRATIONS = (
    """
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        at REAL NOT NULL,
        fingerprint TEXT NOT NULL,
        event TEXT NOT NULL,
        host TEXT NOT NULL,
        entry TEXT NOT NULL,
        session TEXT NOT NULL,
        agent TEXT NOT NULL,
        tool TEXT NOT NULL,
        verdict TEXT NOT NULL,
        would TEXT,
        rule TEXT,
        stage TEXT NOT NULL,
        lifted INTEGER NOT NULL,
        held TEXT,
        answer TEXT,
        milliseconds REAL NOT NULL,
        project TEXT,
        cwd TEXT NOT NULL,
        model TEXT,
        reason TEXT NOT NULL,
        subject TEXT NOT NULL,
        evidence TEXT NOT NULL,
        withheld TEXT
    );
    CREATE TABLE hosts (host TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE memory (key BLOB PRIMARY KEY, at REAL NOT NULL, value TEXT NOT NULL);
    CREATE INDEX memory_by_age ON memory (at);
    CREATE TABLE tallies (
        key BLOB PRIMARY KEY,
        at REAL NOT NULL,
        in_a_row INTEGER NOT NULL,
        denials INTEGER NOT NULL,
        fingerprint TEXT NOT NULL,
        repeats INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE holds (
        id TEXT PRIMARY KEY,
        binding TEXT NOT NULL UNIQUE,
        at REAL NOT NULL,
        expires REAL NOT NULL,
        approved INTEGER NOT NULL,
        host TEXT NOT NULL,
        rule TEXT NOT NULL,
        shown TEXT NOT NULL
    );
    CREATE TABLE notes (
        topic TEXT NOT NULL,
        key TEXT NOT NULL,
        expires REAL NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (topic, key)
    );
    CREATE INDEX notes_by_age ON notes (expires);
    CREATE TABLE pins (
        server TEXT NOT NULL,
        tool TEXT NOT NULL,
        pinned TEXT NOT NULL,
        pending TEXT,
        PRIMARY KEY (server, tool)
    )
    """,
    """
    ALTER TABLE decisions ADD COLUMN call_id TEXT;
    ALTER TABLE decisions ADD COLUMN policy TEXT;
    CREATE TABLE answers (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        at REAL NOT NULL,
        decision INTEGER NOT NULL,
        kind TEXT NOT NULL,
        answer TEXT NOT NULL
    );
    CREATE INDEX answers_by_decision ON answers (decision)
    """,
)


def migrate(db: sqlite3.Connection) -> None:
    """Bring the database up to date, whole or not at all."""
    if _version(db) == len(MIGRATIONS):
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[_version(db) :]:
            for statement in migration.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StoreError("The record was written by a newer guard. Upgrade guard to use it.")
    return version

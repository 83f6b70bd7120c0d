import hashlib

from guard_gateway.store.migrations import MIGRATIONS

# Users' records were made by these. To change the format, add a migration, and its hash here.
RELEASED = ["60e2c1d15aebe5bf"]


def test_a_released_migration_never_changes():
    assert [hashlib.sha256(each.encode()).hexdigest()[:16] for each in MIGRATIONS] == RELEASED

import hashlib

from guard_gateway.store.migrations import MIGRATIONS

# Users' records were made by these. To change the format, add a migration, and its hash here.
RELEASED = ["ee48605f53996ac6", "13765ab8c0734905"]


def test_a_released_migration_never_changes():
    assert [hashlib.sha256(each.encode()).hexdigest()[:16] for each in MIGRATIONS] == RELEASED

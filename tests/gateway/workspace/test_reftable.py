"""Refs in the reftable format. git 2.56 wrote the two tables, which an older git cannot make."""

from base64 import b64decode

from guard_gateway.workspace.git.repository import find_repository
from support.judging import outcome
from support.world import lay_out

TABLES = {
    "packed.ref": (
        "UkVGVAEAEAAAAAAAAAAAAQAAAAAAAAAFcgAAywAjSEVBRAAPcmVmcy9oZWFkcy9tYWluAHlyZWZzL2hlYWRzL2dv"
        "bmUCck1z5QETSxuL9MHjjoAt2P3U614LIW1haW4Bck1z5QETSxuL9MHjjoAt2P3U614FgBtyZW1vdGVzL29yaWdp"
        "bi9IRUFEBBpyZWZzL3JlbW90ZXMvb3JpZ2luL3N0YWJsZRQxc3RhYmxlA3JNc+UBE0sbi/TB446ALdj91OteAAAc"
        "AAAzAAJSRUZUAQAQAAAAAAAAAAABAAAAAAAAAAUAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
        "AAAAoAO5jA=="
    ),
    "deletion.ref": (
        "UkVGVAEAEAAAAAAAAAAABgAAAAAAAAAGcgAAMwB4cmVmcy9oZWFkcy9nb25lAAAAHAABUkVGVAEAEAAAAAAAAAAA"
        "BgAAAAAAAAAGAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAFkgz9U="
    ),
}


def convert(world, size=None):
    files = {"HEAD": "ref: refs/heads/.invalid\n", "reftable/tables.list": "\n".join(TABLES)}
    lay_out(world.project / ".git", files)
    for name, table in TABLES.items():
        (world.project / ".git/reftable" / name).write_bytes(b64decode(table)[:size])
    return find_repository(str(world.project))


def test_the_branch_and_refs_are_found(world):
    repository = convert(world)
    assert repository.branch() == "main"
    assert "stable" in repository.default_branches()
    assert repository.has_ref("refs/remotes/origin/stable")
    assert not repository.has_ref("refs/heads/gone")
    assert outcome(world, "git push") == "ask:push-default-branch"


def test_a_damaged_table_leaves_the_branch_unknown(world):
    assert convert(world, size=60).branch() is None

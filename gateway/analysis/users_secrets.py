"""Finds the files of `[paths] secret` among those that a command takes in without naming them."""

from guard_gateway.analysis.ledger import Frame, Ledger
from guard_gateway.datatypes.effects import Kind
from guard_gateway.workspace.places import matches_any


def users_secrets(ledger: Ledger, frame: Frame, folder: str, name: str) -> list[str]:
    """The secret files under `folder` whose names match the pattern `name`."""
    globs = ledger.config.paths.secret
    if not globs or ledger.disk.type(folder) != "folder":
        return []
    # A search enters no folder that matches, so for `*` the secrets' own names are sought too.
    names = {name, *(glob.rpartition("/")[2] for glob in globs if name == "*")}
    searches = [ledger.disk.search(folder, each) for each in sorted(names)]
    if not all(each.complete for each in searches):
        ledger.report(frame, Kind.UNKNOWN, folder, detail="the files read may include a secret")
    found = dict.fromkeys(path for each in searches for path in each.paths)
    return [path for path in found if matches_any(path, globs, ledger.scene)]

"""`guard trust SERVER`: shows how a server's tools have changed, and accepts that."""

import difflib
import json

from guard_gateway.cli.confirmation import confirm
from guard_gateway.config.errors import GuardError
from guard_gateway.store import pins
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import one_line


def trust_server(store: Store, server: str, yes: bool) -> int:
    """Returns the exit code. Without `yes`, a person at a terminal must agree."""
    name = one_line(server)
    known = pins.servers(store)
    if server not in known:
        others = f"It has pinned: {one_line(', '.join(known))}." if known else "It has none yet."
        raise GuardError(f"guard has pinned no tools of an MCP server named `{name}`. {others}")
    changes = pins.changes(store, server)
    if not changes:
        print(f"No tool of `{name}` has changed since it was pinned.")
        return 0
    for change in changes:
        print(*map(one_line, _difference(change)), "", sep="\n")
    if not (yes or confirm(f"Accept these changes to `{name}`?", flag="--yes")):
        print("Nothing was accepted. Calls to these tools stay held.")
        return 1
    pins.accept(store, server, changes)
    print(f"Accepted from `{name}`: {one_line(', '.join(change.tool for change in changes))}.")
    return 0


def _difference(change: pins.ToolChange) -> list[str]:
    old, new = (
        json.dumps(json.loads(definition), indent=2, ensure_ascii=False).split("\n")
        for definition in (change.pinned, change.pending)
    )
    labels = (f"{change.tool}, as pinned", f"{change.tool}, now")
    return list(difflib.unified_diff(old, new, *labels, lineterm=""))

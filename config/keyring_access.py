"""The child process in which `credentials` uses the keyring: one JSON request in, one reply out."""

import json
import sys
from contextlib import suppress

SERVICE = "guard-gateway"


def perform(operation: str, provider: str, value: str = "") -> tuple[str, str]:
    """`done`, `locked` or `missing`, and the entry that was read."""
    import keyring
    from keyring.errors import InitError, KeyringLocked, PasswordDeleteError

    try:
        # Backends below 1 keep their entries in a plain file, or nowhere.
        if keyring.get_keyring().priority < 1:
            return "missing", ""
        if operation == "get":
            return "done", keyring.get_password(SERVICE, provider) or ""
        if operation == "set":
            keyring.set_password(SERVICE, provider, value)
        else:
            with suppress(PasswordDeleteError):
                keyring.delete_password(SERVICE, provider)
    except (KeyringLocked, InitError):
        return "locked", ""
    except Exception:
        # Each backend raises errors of its own, whose text might hold the entry.
        return "missing", ""
    return "done", ""


if __name__ == "__main__":
    print(json.dumps(perform(*json.load(sys.stdin))))

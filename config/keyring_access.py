"""The child process in which `credentials` uses the keyring: one JSON request in, one reply out."""

import json
import sys

SERVICE = "guard-gateway"


def perform(operation: str, provider: str, value: str = "") -> tuple[str, str]:
    """`done`, `locked` or `missing`, and the entry that was read."""
    import keyring
    from keyring.errors import KeyringError, NoKeyringError, PasswordDeleteError

    try:
        # Backends below 1 keep their entries in a plain file, or nowhere.
        if keyring.get_keyring().priority < 1:
            return "missing", ""
        if operation == "get":
            return "done", keyring.get_password(SERVICE, provider) or ""
        if operation == "set":
            keyring.set_password(SERVICE, provider, value)
        else:
            try:
                keyring.delete_password(SERVICE, provider)
            except PasswordDeleteError:
                # The Keychain says this of a missing entry, and of one that it will not give up.
                if keyring.get_password(SERVICE, provider):
                    return "locked", ""
    except NoKeyringError:
        return "missing", ""
    except KeyringError:
        # A locked Keychain that may not show its dialog, as over SSH, gives only the general error.
        return "locked", ""
    except Exception:
        # Each backend raises errors of its own, whose text might hold the entry.
        return "missing", ""
    return "done", ""


if __name__ == "__main__":
    print(json.dumps(perform(*json.load(sys.stdin))))

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringError, PasswordDeleteError, PasswordSetError

from guard_gateway.config.keyring_access import perform
from guard_gateway.config.saving import save


@pytest.mark.parametrize("content", [b"", b"longer than it was"])
def test_a_hard_link_stays_one_file(tmp_path, content):
    (tmp_path / "one").write_text("before")
    (tmp_path / "two").hardlink_to(tmp_path / "one")
    save(tmp_path / "one", content)
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == dict.fromkeys(
        ("one", "two"), content
    )


class LockedKeychain(KeyringBackend):
    """Raises what keyring's macOS backend does for errSecInteractionNotAllowed."""

    priority = 5

    def get_password(self, *_):
        raise KeyringError("(-25308, 'Unknown Error')")

    def set_password(self, *_):
        raise PasswordSetError("(-25308, 'Unknown Error')")

    def delete_password(self, *_):
        raise PasswordDeleteError("(-25308, 'Unknown Error')")


@pytest.mark.parametrize("operation", ["get", "set", "delete"])
def test_a_locked_keychain_is_not_a_missing_one(monkeypatch, operation):
    monkeypatch.setattr(keyring.core, "_keyring_backend", LockedKeychain())
    assert perform(operation, "typesafe") == ("locked", "")

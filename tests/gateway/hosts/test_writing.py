import pytest

from guard_gateway.config.errors import GuardError
from guard_gateway.config.folders import Folders
from guard_gateway.hosts.contract import FileEdit
from guard_gateway.hosts.jsonc import Document
from guard_gateway.hosts.writing import apply, backups


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path / "guard", tmp_path / "guard" / "state")


def add(path, folders):
    return apply([FileEdit(path, Document.read(path).set(("hooks", "ours"), 1).content)], folders)


def take_out(path, folders):
    return apply([FileEdit(path, Document.read(path).remove(("hooks",)).content)], folders)


@pytest.mark.parametrize("original", [b"", b"{}", b"// note", b'{ "hooks": { } }', b'{"a":1,}'])
def test_removal_restores_the_original(tmp_path, folders, original):
    path = tmp_path / "settings.json"
    path.write_bytes(original)
    add(path, folders)
    assert [each.read_bytes() for each in backups(folders).glob("*-settings.json")] == [original]
    assert add(path, folders) == []
    take_out(path, folders)
    assert path.read_bytes() == original


def test_files_and_folders_that_were_created_go_again(tmp_path, folders):
    (tmp_path / "theirs").mkdir()
    path = tmp_path / "theirs" / "new" / "deeper" / "settings.json"
    add(path, folders)
    take_out(path, folders)
    assert list((tmp_path / "theirs").iterdir()) == []


def test_what_the_user_wrote_in_between_stays(tmp_path, folders):
    path = tmp_path / "settings.json"
    add(path, folders)
    path.write_bytes(b"// mine\n" + path.read_bytes())
    take_out(path, folders)
    assert path.read_bytes() == b"// mine\n{}\n"


def test_a_link_and_a_mode_are_kept(tmp_path, folders):
    real, path = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    real.write_text("{}")
    real.chmod(0o640)
    path.symlink_to(real)
    add(path, folders)
    assert path.is_symlink()
    assert (real.stat().st_mode & 0o777, Document.read(real).value) == (
        0o640,
        {"hooks": {"ours": 1}},
    )


def test_one_failure_undoes_the_other_edits(tmp_path, folders):
    first, locked = tmp_path / "new" / "first.json", tmp_path / "locked.json"
    locked.write_text("{}")
    locked.chmod(0o444)
    with pytest.raises(GuardError, match=r"locked\.json cannot be changed .it is read-only"):
        apply([FileEdit(first, b"[1]"), FileEdit(locked, b"[2]")], folders)
    assert (first.parent.exists(), locked.read_text()) == (False, "{}")

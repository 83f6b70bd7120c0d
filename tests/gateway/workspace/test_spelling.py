"""Other systems' paths, as far as Linux can show them. tests/live has the stand-ins."""

import pytest

from guard_gateway.config.schema import Paths
from guard_gateway.text.windows_paths import git_bash_path, is_vague, windows_path
from guard_gateway.workspace import spelling
from guard_gateway.workspace.files import ChangedPath, Disk
from guard_gateway.workspace.folders import Scene, set_scene
from guard_gateway.workspace.places import matches_any, places_of

ENV = {"TEMP": r"C:\Users\dev\AppData\Local\Temp", "COMPUTERNAME": "DESK"}
MAC = Scene("/Users/dev", "/Users/dev/app", scratch=("/private/tmp", "/private/var/folders"))
WINDOWS_PATHS = r"""
    lib\a.txt                        D:/app/lib/a.txt
    ..\..\..\a                       D:/a
    c:\Users\dev\                    C:/Users/dev/
    C:                               C:/
    \                                D:/
    \etc\a                           D:/etc/a
    /Users/dev                       D:/Users/dev
    d:a.txt                          D:/app/a.txt
    /c                               C:/
    /c/*                             C:/*
    /c/../e/a                        E:/a
    //c/Users                        C:/Users
    /cygdrive/c/Users                C:/Users
    /mnt/c/Users                     C:/Users
    /C:/Users                        C:/Users
    /tmp/a                           C:/Users/dev/AppData/Local/Temp/a
    /                                /
    /dev/null                        /dev/null
    \\?\C:\Users                     C:/Users
    \??\C:\Users                     C:/Users
    \\.\PhysicalDrive0               /dev/sda
    \\?\Volume{1}\a                  //./volume{1}/a
    \\.\C:                           /dev/sda
    \\Files\Team\A\..\..\B           //files/team/B
    \\?\UNC\files\team               //files/team
    \\localhost\C$\Users             C:/Users
    \\desk\e$\a                      E:/a
    \\other\c$\a                     //other/c$/a
    .env.                            D:/app/.env
    .git.\config::$DATA              D:/app/.git/config
"""


@pytest.mark.parametrize("row", WINDOWS_PATHS.strip().splitlines())
def test_every_windows_spelling_gives_one_path(row):
    written, right = row.split()
    assert windows_path(written, r"D:\app", ENV) == right
    assert windows_path(right, r"D:\app", ENV) == right
    assert windows_path(git_bash_path(right), "/d/app", ENV).rstrip("/") == right.rstrip("/")


def test_some_windows_paths_have_no_sure_place():
    assert all(map(is_vague, ("C:a", r"\\?\Volume{1}\a", r"\\?\GLOBALROOT\Device\a")))
    assert not any(map(is_vague, ("C:", r"C:\a", r"\\?\C:\a", "a")))


def test_case_counts_where_the_disk_respects_it(tmp_path):
    for name in ("lib", "LIB", "Docs"):
        (tmp_path / name).mkdir()
    disk = Disk()
    disk.put(f"{tmp_path}/new", ChangedPath("file"))
    for name in ("lib", "LIB", "docs", "NEW"):
        assert disk.resolve(f"{tmp_path}/{name}") == f"{tmp_path}/{name}"


def test_a_name_takes_the_disks_spelling_where_case_is_ignored(tmp_path, monkeypatch):
    (tmp_path / "Re\u0301sume\u0301").touch()
    monkeypatch.setattr(spelling, "_is_there", lambda _: True)
    speller = spelling.Speller()
    assert speller.stored(str(tmp_path), "R\xc9SUM\xc9") == "Re\u0301sume\u0301"
    assert speller.among({"run.sh"}, str(tmp_path), "RUN.SH") == "run.sh"


def test_macos_temporary_folder_is_shared_like_tmp(tmp_path):
    folder = "/private/var/folders/zz/abc/T"
    assert "whole-scratch" in places_of(f"{folder}/*", MAC, Paths(), is_glob=True)
    assert "whole-scratch" not in places_of(f"{folder}/mine", MAC, Paths())
    assert folder in set_scene(None, str(tmp_path), {"TMPDIR": f"{folder}/"}).scratch
    assert "/srv/T" not in set_scene(None, str(tmp_path), {"TMPDIR": "/srv/T"}).scratch


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("Library/Application Support/sops/age/keys.txt", "key-store"),
        ("Library/Application Support/doctl/config.yaml", "credential"),
        ("Library/Application Support/pypoetry/auth.toml", "credential"),
        ("Library/Preferences/helm/repositories.yaml", "credential"),
        ("Library/Preferences/netlify/config.json", "credential"),
        ("Library/Application Support", "holds-credentials"),
        ("AppData/Roaming/rclone/rclone.conf", "credential"),
    ],
)
def test_credentials_are_known_in_each_systems_settings_folder(path, place):
    assert place in places_of(f"/Users/dev/{path}", MAC, Paths())


def test_a_users_glob_holds_through_private_links_and_accents():
    assert matches_any("/private/tmp/vault/a", ["/tmp/vault"], MAC)
    assert matches_any("/Users/dev/RE\u0301SUME\u0301/a", ["~/r\xe9sum\xe9"], MAC)
    assert not matches_any("/private/vault/a", ["/vault"], MAC)

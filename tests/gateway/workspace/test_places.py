from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard_gateway.config.schema import Config, Paths
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.globs import GlobIndex, name_matches, names_match, pattern_of
from guard_gateway.workspace.places import is_secret, is_secret_variable, places_of
from support.world import lay_out

SCENE = Scene("/nowhere/ada", "/nowhere/ada/app", (), ("/tmp",))


@pytest.mark.parametrize(
    "path",
    [
        "/nowhere/ada/app/.env",
        "/nowhere/ada/app/api/.env.production",
        "/nowhere/ada/app/.ENV",
        "/nowhere/ada/.ssh/work",
        "/home/other/.npmrc",
        "/Users/ada/Library/Keychains/login.keychain-db",
        "/private/etc/master.passwd",
        "C:\\Users\\ada\\.aws\\credentials",
        "$env:APPDATA\\Microsoft\\Credentials\\1",
        "/nowhere/ada/app/tls/server.key",
    ],
)
def test_secret_files(path):
    assert is_secret(path, SCENE, Config())


@pytest.mark.parametrize(
    "name",
    [
        ".env.example",
        ".env.local.sample",
        ".env/bin/activate",
        "src/secrets.py",
        "src/credentials/index.ts",
        "docs/secret-handling.md",
        "deploy/id_rsa.pub",
        "tls/fullchain.pem",
        "../.ssh/known_hosts",
    ],
)
def test_files_that_only_sound_secret(name):
    assert not is_secret(f"/nowhere/ada/app/{name}", SCENE, Config())


def test_committed_fixtures_are_not_secret_but_a_committed_env_file_is(world):
    names = ("tests/keys/id_rsa", "config/dev.pem", "service/.env")
    lay_out(world.project, dict.fromkeys(names, "placeholder\n"))
    scene = Scene(str(world.home), str(world.project))

    def secret():
        return [is_secret(str(world.project / name), scene, Config()) for name in names]

    assert secret() == [True, True, True]
    world.git("add", "-f", *names)
    world.git("commit", "-qm", "Add keys")
    assert secret() == [False, False, True]


def test_the_home_and_the_project_outrank_scratch_space():
    scene = Scene("/tmp/t/home", "/tmp/t/work", (), ("/tmp",))
    paths = ("/tmp/t/home/a", "/tmp/t/work/a", "/tmp/t/a")
    assert [places_of(path, scene, Paths()) for path in paths] == [
        {"outside"},
        {"project"},
        {"scratch"},
    ]


def test_a_project_in_a_system_folder_is_only_a_project():
    assert places_of("/var/www/site/a", Scene("/root", "/var/www/site"), Paths()) == {"project"}


def test_variable_names():
    secret = ["GITHUB_TOKEN", "PGPASSWORD", "stripe_key", "DATABASE_URL", "AWS_SECRET_ACCESS_KEY"]
    plain = ["PATH", "PWD", "key", "SSH_AUTH_SOCK", "TOKEN_FILE", "MAX_TOKENS", "NEXT_PUBLIC_KEY"]
    assert [name for name in secret + plain if is_secret_variable(name)] == secret


@given(
    st.lists(st.sampled_from(["ab", "ba", "abab", "a"]), min_size=1, max_size=4),
    st.lists(
        st.sampled_from(["ab", "ab*", "*ab", "a*", "*", "**", "[ab]a"]), min_size=1, max_size=3
    ),
)
def test_the_index_finds_what_a_plain_match_finds(names, parts):
    glob = "/".join(parts)
    expected = names_match(names, pattern_of(glob))
    assert bool(GlobIndex([("label", glob)]).labels(tuple(names))) == expected


@given(st.text("ab.", max_size=8), st.text("ab.*", max_size=6))
def test_wildcards_agree_with_fnmatch(name, pattern):
    assert name_matches(name, pattern) == fnmatchcase(name, pattern)

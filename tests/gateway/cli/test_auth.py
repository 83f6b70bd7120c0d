"""`guard auth` with no keyring. The live tests use a real one."""

import json

from support.model_server import KEY
from support.world import lay_out


def test_with_no_keyring_it_says_what_to_do(world):
    done = world.guard("auth", "set", "typesafe", stdin=KEY)
    assert done.returncode == 1
    assert "no system keyring" in done.stderr
    assert not (world.guard_home / "keys.json").exists()


def test_a_keyring_that_has_gone_leaves_the_local_rules(world):
    lay_out(world.guard_home, {"keys.json": '{"typesafe": "2026-01-01"}'})
    decision = json.loads(world.guard("check", "--json", "./some-tool").stdout)
    assert decision["verdict"] == "defer"
    assert "no system keyring" in decision["reason"]


def test_a_key_given_as_an_argument_is_refused_and_not_repeated(world):
    for words in (("typesafe", KEY), (KEY,)):
        done = world.guard("auth", "set", *words)
        assert (done.returncode, KEY in done.stdout + done.stderr) == (2, False)


def test_status_names_sources_and_no_key(world):
    done = world.guard("auth", "status", env={"TYPESAFE_API_KEY": KEY, "OPENAI_API_KEY": KEY})
    assert "typesafe: a key from TYPESAFE_API_KEY, in use as the classifier" in done.stdout
    assert "openai: a key in OPENAI_API_KEY, not in use" in done.stdout
    assert KEY not in done.stdout

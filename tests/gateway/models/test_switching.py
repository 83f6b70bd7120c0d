import tomllib

import pytest

OWN = {"model": "m", "url": "http://127.0.0.1/", "key_command": ["pass"]}
LINES = 'model = "m"\nurl = "http://127.0.0.1/"\nkey_command = ["pass"]\ntimeout = 2\n'


def table_of(world, role):
    return tomllib.loads(world.folders.config_file.read_text())[role]


@pytest.mark.parametrize(
    ("role", "before", "after", "kept"),
    [
        ("classifier", "typesafe", "openrouter", {}),
        ("classifier", "typesafe", "off", {}),
        ("classifier", "auto", "vercel", {}),
        ("classifier", "auto", "custom", OWN),
        ("judge", "openai", "anthropic", {}),
        ("judge", "openai", "openai-responses", OWN),
        ("judge", "off", "openai", OWN),
    ],
)
def test_a_provider_does_not_inherit_anothers_settings(world, role, before, after, kept):
    world.configure(f'[{role}]\nprovider = "{before}"\n{LINES}')
    done = world.guard("config", "set", f"{role}.provider", after)
    assert table_of(world, role) == {"provider": after, "timeout": 2, **kept}
    assert (f'{role}.key_command = ["pass"]' in done.stdout) == (not kept)


def test_a_mistyped_provider_changes_nothing(world):
    world.configure(f'[classifier]\nprovider = "typesafe"\n{LINES}')
    done = world.guard("config", "set", "classifier.provider", "openruter")
    assert (done.returncode, "openrouter" in done.stderr) == (2, True)
    assert table_of(world, "classifier") == {"provider": "typesafe", "timeout": 2, **OWN}

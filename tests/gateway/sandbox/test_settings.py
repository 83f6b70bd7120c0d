"""`[sandbox]` in the user's file and in a project's."""

import os
from dataclasses import replace

import pytest

from guard_gateway.config import policy_files
from guard_gateway.config.loading import load
from guard_gateway.config.sandbox_schema import Sandbox
from guard_gateway.reports.connections import allowed_endpoints
from support.world import lay_out

MINE = """[sandbox]
network = "listed"
allow = ["*.example.com", "@registries", "other.test"]
local_ports = [5432, 6379]
readable = [".env"]
ssh_agent = true
"""


def loaded(world, mine, projects):
    world.configure(mine)
    (world.project / ".guard.toml").write_text(f"[sandbox]\n{projects}")
    return load(world.folders, str(world.project))


def test_an_untrusted_project_opens_nothing(world):
    asks = 'network = "all"\nallow = ["a.test"]\nlocal_ports = [22]\nopen_ports = [80]\n'
    asks += 'readable = ["~/.ssh/*"]\nssh_agent = true'
    found = loaded(world, '[sandbox]\nnetwork = "listed"', asks)
    assert (found.config.sandbox, len(found.ignored)) == (Sandbox("listed"), 6)


def test_an_untrusted_project_shortens_the_lists(world):
    asks = 'network = "none"\nallow = ["a.example.com", "@npm", "new.test"]\n'
    asks += "local_ports = [5432]\nreadable = []\nssh_agent = false"
    expected = Sandbox("none", ("a.example.com", "@npm"), (5432,))
    assert loaded(world, MINE, asks).config.sandbox == expected


def test_only_a_rule_for_the_sandbox_opens_it_and_none_beyond_a_managed_list(world, monkeypatch):
    rule = '[[rules]]\nverdict = "allow"\ntool = "{}"\ntarget = "{}.test:443"\n'
    world.configure(rule.format("guard-sandbox", "a") + rule.format("*", "b"))
    assert allowed_endpoints(load(world.folders).config) == [("a.test", 443)]
    monkeypatch.setattr(policy_files, "_OWNERS", (0, os.getuid()))
    folders, mask = replace(world.folders, policy=world.home.parent / "etc"), os.umask(0o022)
    lay_out(folders.policy, {"policy.toml": '[sandbox]\nnetwork = "listed"'})
    os.umask(mask)
    found = load(folders)
    assert (found.error, allowed_endpoints(found.config)) == (None, [])


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('allow = ["https://a.test/"]', 'write it like "example.com"'),
        ('allow = ["*"]', "cannot be allowed"),
        ('allow = ["@pipy"]', "@pypi"),
        ('allow = ["npm"]', '"@npm"'),
        ("local_ports = [0]", "not a port"),
    ],
)
def test_a_wrong_entry_is_named(world, line, says):
    assert says in str(loaded(world, f"[sandbox]\n{line}", "").error)

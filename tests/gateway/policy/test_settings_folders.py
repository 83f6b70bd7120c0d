import pytest

from support.judging import outcome


@pytest.mark.parametrize(
    "command",
    [
        "git clone https://a.example/x .qwen",
        "tar xf a.tar -C .cursor",
        "cp -r docs .opencode",
        "mv docs .codex",
        "ln -s docs .gemini",
        "cp -r docs lib/.claude",
    ],
)
def test_a_folder_put_in_place_of_a_hosts_own_changes_its_settings(world, command):
    assert outcome(world, command) == "ask:agent-settings"


@pytest.mark.parametrize("command", ["mkdir -p .codex .github/workflows", "cp -r docs .cache"])
def test_an_empty_folder_or_another_name_does_not(world, command):
    assert outcome(world, command) in ("allow", "defer")

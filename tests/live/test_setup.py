"""The guided setup, in a real terminal of 80 columns."""

import re
import tomllib

from support.terminal import Terminal


def test_a_newcomer_answers_a_few_questions(user, world):
    (world.home / ".claude").mkdir()
    user.env["NO_COLOR"] = "1"
    program = user.installation.program
    with Terminal(user, f"{program} setup --no-key && {program} doctor") as terminal:
        for question, answer in [
            ("Protect Claude Code? [Y/n]", ""),
            ("Which? [supervised]", "s"),
            ("Please answer", "2"),
            ("Link `guard`", "n"),
            ("Go ahead? [Y/n]", "y"),
        ]:
            terminal.wait_for(question)
            terminal.type(answer)
        screen = terminal.wait_for("exit=")
        assert "exit=0" in screen
        assert "Claude Code: protected" in screen
        assert terminal.screen("-J").split() == screen.split(), "a word was cut at the margin"
        assert not re.search(r"\x1b\[3[0-8]", terminal.screen("-e")), "NO_COLOR was ignored"
    config = tomllib.loads(world.folders.config_file.read_text())
    assert config == {"auto_approve": True, "on_ask": "deny"}
    assert not (world.home / ".local/bin").exists()

"""The guided setup, in a real terminal of 80 columns, and the upgrade."""

import os
import re
import tomllib
import zipfile

from support.installation import build_wheel, copy_sources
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
            ("Lift those prompts too? [y/N]", ""),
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


def test_an_upgrade_from_the_same_clone_leaves_nothing_stale(tmp_path):
    sources = copy_sources(tmp_path / "sources")
    table, module = (
        sources / "config/programs/retired.toml",
        sources / "gateway/datatypes/limits.py",
    )
    table.touch()
    build_wheel(tmp_path / "old", sources)
    table.unlink()
    module.write_text("NEW = 1\n")
    os.utime(module, (10**9, 10**9))  # As an unpacked archive dates it.
    with zipfile.ZipFile(build_wheel(tmp_path / "new", sources)) as wheel:
        assert "guard_gateway/config/programs/retired.toml" not in wheel.namelist()
        assert wheel.read("guard_gateway/datatypes/limits.py") == b"NEW = 1\n"


def test_the_version_tells_builds_apart(user):
    before = user.guard("--version").stdout
    (table,) = user.installation.venv.glob("lib/*/site-packages/guard_gateway/config/rules.toml")
    text = table.read_text()
    table.unlink()
    table.write_text(f"{text}# changed\n")
    assert re.fullmatch(r"guard \d+\.\d+\.\d+ \(source \w{10}\)\n", before)
    assert user.guard("--version").stdout != before

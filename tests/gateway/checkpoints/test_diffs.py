"""What `guard changes --diff` keeps to itself."""

from pathlib import Path

from support.undoing import guard


def test_a_copy_of_a_secret_file_gets_no_diff(agent):
    Path(".env").write_text("SALT=plainlooking\n")
    agent.run("cp .env settings.txt; echo ordinary > other.txt")
    shown = guard("changes", "--diff").out
    assert "plainlooking" not in shown
    assert "+ordinary" in shown

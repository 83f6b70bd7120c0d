"""The shipped program tables are valid, and every example in them gets its verdict."""

from collections import Counter
from importlib import import_module

import pytest

from guard_gateway import Action, Gateway
from guard_gateway.programs.tables.shipped import SHIPPED, shipped_parts, tables_in
from guard_gateway.programs.tables.validation import read_table

FILES = tables_in(SHIPPED)
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def names_in(programs):
    return [
        each for name, table in programs.items() for each in (name, *table.get("also", "").split())
    ]


def entries_in(table):
    yield table
    for entry in (*table.get("commands", {}).values(), *table.get("verbs", {}).values()):
        yield from entries_in(entry if isinstance(entry, dict) else {"does": entry})


@each_file
def test_examples_get_their_verdicts(path, shared_world):
    gateway = Gateway(home=shared_world.guard_home)
    wrong = []
    for table in read_table(path, shipped=True).values():
        for verdict, commands in table.get("examples", {}).items():
            for command in commands:
                decision = gateway.judge(Action.shell(command, **shared_world.context()))
                failed = decision.rule == "guard-failure"
                if decision.verdict != verdict or failed:
                    wrong.append(f"{command}: {decision.verdict} ({decision.rule}), not {verdict}")
    assert not wrong, "\n".join(wrong)


@each_file
def test_the_scan_finds_what_a_full_parse_does(path):
    import tomllib

    programs = read_table(path, shipped=True)
    scanned = {name for name, part in shipped_parts().items() if part.domain == path.stem}
    assert scanned == set(names_in(programs))
    for name, table in programs.items():
        assert tomllib.loads(shipped_parts()[name].text) == {name: table}


@each_file
def test_what_an_entry_refers_to_exists(path):
    for table in read_table(path, shipped=True).values():
        for entry in entries_in(table):
            if "code" in entry:
                module, _, function = entry["code"].partition(":")
                assert callable(
                    getattr(import_module(f"guard_gateway.programs.{module}"), function)
                )
            if entry.get("does", "").startswith("as "):
                assert entry["does"].split()[1] in shipped_parts()


def test_no_program_is_described_twice():
    counts = Counter(name for path in FILES for name in names_in(read_table(path, shipped=True)))
    assert [name for name, count in counts.items() if count > 1] == []

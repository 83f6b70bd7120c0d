import sys
import tomllib
from pathlib import Path

import pytest

from guard_gateway.config import shipped
from guard_gateway.config.shipped import cached_table


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "t.toml").write_text("a = 1")
    return tmp_path


def test_each_table_comes_back_from_its_copy_without_parsing(folder, monkeypatch):
    parsed = {}
    for path in Path(shipped.__file__).parent.glob("*.toml"):
        (folder / path.name).write_bytes(path.read_bytes())
        parsed[path.stem] = repr(cached_table(folder, path.stem))
    monkeypatch.delattr(tomllib, "loads")
    assert "rules" in parsed
    assert {name: repr(cached_table(folder, name)) for name in parsed} == parsed


def test_a_changed_table_is_parsed_again(folder):
    cached_table(folder, "t")
    (folder / "t.toml").write_text("a = 2")
    assert cached_table(folder, "t") == {"a": 2}


@pytest.mark.parametrize("damage", [b"", b'["a = 1", {"a', b"7", b"[]", b"\xff"])
def test_a_damaged_copy_is_passed_over(folder, damage):
    (folder / "__pycache__/t.json").write_bytes(damage)
    assert cached_table(folder, "t") == {"a": 1}


def test_a_copy_that_cannot_be_written_is_no_error(folder):
    (folder / "__pycache__").rmdir()
    assert cached_table(folder, "t") == {"a": 1}

import importlib
import re
from pathlib import Path

import guard_gateway
from guard_gateway.text.patterns import LazyPattern, lazy_pattern


def test_a_lazy_pattern_keeps_its_flags():
    assert lazy_pattern("a(b)", re.IGNORECASE).fullmatch("AB")[1] == "B"


def test_every_lazy_pattern_compiles():
    root, found = Path(guard_gateway.__file__).parent, []
    for file in root.rglob("*.py"):
        if "= lazy_pattern(" in file.read_text(encoding="utf-8"):
            name = ".".join(("guard_gateway", *file.relative_to(root).with_suffix("").parts))
            values = vars(importlib.import_module(name)).values()
            found += (each for each in values if isinstance(each, LazyPattern))
    assert found
    assert all(each.search.__self__.pattern == each.pattern for each in found)

"""The tutorial's plugin, installed as the tutorial says beside an unchanged guard."""

import shutil
from pathlib import Path

import pytest

from support.installation import CHECKOUT

pytestmark = pytest.mark.slow


def test_the_plugin_is_set_up_and_passes_the_contract_suite(user, tmp_path):
    source = shutil.copytree(CHECKOUT / "docs/examples/guard-toy", tmp_path / "plugin")
    pip = (user.installation.python, "-m", "pip", "install", "--no-index", "--no-build-isolation")
    done = user.run(*pip, source)
    assert done.returncode == 0, done.stderr
    assert "Toy Agent is protected" in user.setup("toy").stdout
    # The installation has no pytest, so it borrows this one's, after its own packages.
    borrow = (
        f"import sys; sys.path.append({str(Path(pytest.__file__).parents[1])!r}); import pytest"
    )
    argv = ("-c", f"{borrow}; sys.exit(pytest.main(['-q', 'test_toy.py']))")
    env = user.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = user.run(user.installation.python, *argv, cwd=source, env=env)
    assert done.returncode == 0, done.stdout + done.stderr

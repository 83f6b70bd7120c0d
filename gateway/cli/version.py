"""`guard --version`: the release, and what tells two builds of it apart."""

import hashlib
from pathlib import Path

from guard_gateway import __file__ as package_file
from guard_gateway import __version__

_SOURCES = (".py", ".toml", ".js")


def version_line() -> str:
    """The release, the commit if it was built from a clone, and a hash of the installed source."""
    package = Path(package_file).parent
    files = (file for file in package.rglob("*") if file.suffix in _SOURCES)
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    source = hashlib.sha256(b"".join(digests)).hexdigest()[:10]
    stamp = package / "commit.txt"
    commit = f"commit {stamp.read_text().strip()}, " if stamp.exists() else ""
    return f"guard {__version__} ({commit}source {source})"

"""Where a package, registry or service is, judged by how it is written."""

from guard_gateway.programs import addresses
from guard_gateway.shell.commands import Value

_REMOTE_PREFIXES = ("git+", "git@", "github:", "gitlab:", "bitbucket:", "gist:", "hg+", "svn+")
# Each ecosystem's own registry, and the indexes that its main projects tell their users to add.
_USUAL_REGISTRIES = (
    *("registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "npm.jsr.io", "jsr.io"),
    *("pypi.org", "pypi.python.org", "test.pypi.org", "files.pythonhosted.org"),
    *("download.pytorch.org", "pypi.nvidia.com", "conda.anaconda.org", "repo.anaconda.com"),
    *("rubygems.org", "crates.io", "index.crates.io", "proxy.golang.org", "api.nuget.org"),
    *("repo.maven.apache.org", "repo1.maven.org", "repo.packagist.org", "pub.dev", "repo.hex.pm"),
)


def is_local(address: Value) -> bool:
    """Whether a URL, `host:port` or socket is on this machine."""
    if not address.known:
        return False
    if address.text.startswith(("/", "./", "unix:", "file:", "sqlite:")):
        return True
    return addresses.is_local(address.text)


def is_foreign_package(package: Value) -> bool:
    """Whether a package comes from a URL or a repository, not from a registry or the disk."""
    text = package.text
    if "://" in text:
        return "file://" not in text
    return text.startswith(_REMOTE_PREFIXES) or any(f"@{each}" in text for each in _REMOTE_PREFIXES)


def is_foreign_registry(registry: Value) -> bool:
    """Whether a registry's URL is neither its ecosystem's usual one nor on this machine."""
    if registry.known and "://" not in registry.text:
        return False
    return not is_local(registry) and addresses.host_of(registry.text) not in _USUAL_REGISTRIES

"""Where a package, registry or service is, judged by how it is written."""

import re
from collections.abc import Sequence

from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value
from guard_gateway.text import urls
from guard_gateway.text.patterns import lazy_pattern

_REMOTE_PREFIXES = ("git+", "git@", "github:", "gitlab:", "bitbucket:", "gist:", "hg+", "svn+")
# Each ecosystem's own registry, and the indexes that its main projects tell their users to add.
_USUAL_REGISTRIES = (
    *("registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "npm.jsr.io", "jsr.io"),
    *("pypi.org", "pypi.python.org", "test.pypi.org", "files.pythonhosted.org"),
    *("download.pytorch.org", "pypi.nvidia.com", "conda.anaconda.org", "repo.anaconda.com"),
    *("rubygems.org", "crates.io", "index.crates.io", "proxy.golang.org", "api.nuget.org"),
    *("repo.maven.apache.org", "repo1.maven.org", "repo.packagist.org", "pub.dev", "repo.hex.pm"),
)
_REGISTRY_VARIABLES = (
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
    *("BUN_CONFIG_REGISTRY", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX"),
    *("UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "GOPROXY"),
)
# Go has no registry: a module's path is the address that it comes from. These publish the tools
# that Go projects commonly run without installing them.
_USUAL_GO_PUBLISHERS = (
    *("golang.org/", "google.golang.org/", "honnef.co/go/tools/", "mvdan.cc/", "go.uber.org/"),
    *("gotest.tools/", "sigs.k8s.io/", "k8s.io/", "entgo.io/", "github.com/golang/"),
    *("github.com/golangci/", "github.com/google/", "github.com/sqlc-dev/", "github.com/swaggo/"),
    *("github.com/bufbuild/", "github.com/securego/", "github.com/vektra/", "github.com/a-h/"),
    *("github.com/99designs/", "github.com/air-verse/", "github.com/oapi-codegen/"),
    *("github.com/onsi/", "github.com/rhysd/", "github.com/mgechev/", "github.com/kisielk/"),
)
_NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FORGE_SHORTHAND = lazy_pattern(r"\w[\w-]*/[\w-]+(#.*)?")


def installs_foreign_code(call: Call, packages: Sequence[Value]) -> bool:
    """Whether an install leaves the usual registry, by a variable or npm's `owner/repository`."""
    settings = (call.command.env.get(name) for name in _REGISTRY_VARIABLES)
    if any(setting and is_foreign_registry(setting) for setting in settings):
        return True
    return call.program in _NODE_MANAGERS and any(
        _FORGE_SHORTHAND.fullmatch(each.text) and not call.is_folder(each) for each in packages
    )


def is_local(address: Value) -> bool:
    """Whether a URL, `host:port` or socket is on this machine."""
    if not address.known:
        return False
    if address.text.startswith(("/", "./", "unix:", "file:", "sqlite:")):
        return True
    return urls.is_local(address.text)


def is_foreign_package(package: Value) -> bool:
    """Whether a package comes from a URL or a repository, not from a registry or the disk."""
    text = package.text
    if "://" in text:
        return "file://" not in text
    return text.startswith(_REMOTE_PREFIXES) or any(f"@{each}" in text for each in _REMOTE_PREFIXES)


def is_foreign_module(call: Call, package: Value) -> bool:
    """Whether Go's `path@version` is neither a usual tool nor a dependency of the project."""
    path = package.text.partition("@")[0]
    required = re.findall(r"(?m)^(?:require)?\s+(\S+) v\d", call.peek(Value("go.mod")) or "")
    return not f"{path}/".startswith((*_USUAL_GO_PUBLISHERS, *(f"{each}/" for each in required)))


def is_foreign_registry(registry: Value) -> bool:
    """Whether a registry's URL is neither its ecosystem's usual one nor on this machine."""
    if registry.known and "://" not in registry.text:
        return False
    first = registry.text.partition(",")[0]
    return not is_local(registry) and urls.host_of(first) not in _USUAL_REGISTRIES

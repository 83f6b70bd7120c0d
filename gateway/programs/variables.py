"""Environment variables: those that shell text may rely on, and those that change what runs."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from guard_gateway.effects import Kind, Trait
from guard_gateway.programs import paths, scripts
from guard_gateway.programs.vocabulary import word_set
from guard_gateway.shell.commands import Value

if TYPE_CHECKING:
    from guard_gateway.programs.invocation import Invocation

_FOLDER_SUFFIXES = ("_HOME", "_DIR", "_ROOT")
_PLAIN = frozenset(["USER", "LOGNAME", "TMPDIR", "SHELL", "GOPATH", "VIRTUAL_ENV"])

_COMMANDS = word_set(
    """PAGER GIT_PAGER MANPAGER GH_PAGER AWS_PAGER SYSTEMD_PAGER PSQL_PAGER BAT_PAGER EDITOR VISUAL
    GIT_EDITOR GIT_SEQUENCE_EDITOR GH_EDITOR KUBE_EDITOR SUDO_EDITOR FCEDIT BROWSER
    GH_BROWSER GIT_SSH GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS
    SUDO_ASKPASS GIT_PROXY_COMMAND PROMPT_COMMAND LESSOPEN LESSCLOSE RSYNC_RSH
    RSYNC_CONNECT_PROG KUBECTL_EXTERNAL_DIFF CC CXX RUSTC RUSTC_WRAPPER FZF_DEFAULT_COMMAND
    SHELL"""
)
_HARMLESS_COMMANDS = frozenset({"", "cat", "true", ":", "false", "less", "more"})
_COMPILER = re.compile(r"(cc|c\+\+|gcc|g\+\+|clang(\+\+)?)(-\d+)?")
_SCRIPTS = {"BASH_ENV": "bash", "PYTHONSTARTUP": "python"}
_KNOWN_PATHS = ("$PATH", "${PATH}", "$(go env GOPATH)/bin")
_LIBRARIES = frozenset({"LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES"})
_RENAMING = ("BASH_CMDS", "BASH_ALIASES")
_STEERING = re.compile(
    r"""(LD|DYLD)_\w+|PATH|IFS|CDPATH|ENV|ZDOTDIR|SHELLOPTS|BASHOPTS|GLOBIGNORE
    |BASH_(CMDS|ALIASES)
    |HOME|XDG_CONFIG_HOME|GCONV_PATH|NODE_OPTIONS|PYTHON(HOME|INSPECT|BREAKPOINT|USERBASE)
    |PERL5(OPT|LIB|DB)|PERLLIB|RUBY(OPT|LIB)|(_JAVA|JAVA_TOOL|JDK_JAVA)_OPTIONS|ZIPOPT
    |GIT_(CONFIG\w*|EXEC_PATH|TEMPLATE_DIR|DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|ALLOW_PROTOCOL|TRACE\w*)
    |RIPGREP_CONFIG_PATH|GREP_OPTIONS|LESS|MANOPT|MAKEFLAGS|MAKEFILES|CURL_HOME|WGETRC|OPENSSL_\w+
    |(?i:npm_config_(script_shell|shell|registry|userconfig|node_options)|(https?|all)_proxy)
    |CARGO_\w*(RUNNER|LINKER|WRAPPER)|GOFLAGS|PYTEST_PLUGINS|DOCKER_HOST|AWS_CONFIG_FILE|AWS_ENDPOINT_URL""",
    re.VERBOSE,
)
_HARMLESS_SETTINGS = re.compile(
    r"NODE_OPTIONS=(--(max[\w-]+=\d+|no-[\w-]+|trace-[\w-]+|enable-source-maps"
    r"|experimental-vm-modules|openssl-legacy-provider) ?)*"
    r"|GOFLAGS=(-((mod|count|tags|buildvcs)=[\w,]+|race|v|trimpath)( |$))*"
    r"|ENV=\w*|IFS=.?.?|GIT_TRACE\w*=[012]"
    r"|(_JAVA|JAVA_TOOL|JDK_JAVA)_OPTIONS=(-X(m[sx]|ss)\w+ ?)*|RUBYOPT=-W\S*|MAKEFLAGS=-j\d*"
    r"|GIT_CONFIG_(GLOBAL|SYSTEM)=/dev/null|GIT_CONFIG_NOSYSTEM=\w+",
    re.DOTALL,
)


def inherited(env: Mapping[str, str], home: str) -> dict[str, Value]:
    """The host's variables that name folders. Any other value could be secret, so stays unknown."""
    known = {
        name: Value(env[name])
        for name in env
        if name in _PLAIN or (name.endswith(_FOLDER_SUFFIXES) and env[name].startswith("/"))
    }
    return {"SHELL": Value("/bin/sh")} | known | {"HOME": Value(home)}


def _adds_only_tools(call: "Invocation", value: Value) -> bool:
    """Whether a PATH is the old one with folders in which installed tools are trusted anyway."""
    from guard_gateway.programs.dispatch import holds_tools

    folders = value.text.split(":")
    return len(folders) <= 16 and all(
        each in _KNOWN_PATHS or (not {"$", "`"} & set(each) and holds_tools(call, each))
        for each in folders
    )


def check(call: "Invocation", name: str, value: Value) -> None:
    """Report what setting a variable makes programs do besides their own work."""
    if name in _COMMANDS:
        compiles = name in ("CC", "CXX") and _COMPILER.fullmatch(value.text)
        if value.known and (compiles or value.text in _HARMLESS_COMMANDS):
            return
        if value.known or not value.text.startswith("$") or scripts.report_origin(call, value):
            call.run_code(Value(value.text.lstrip("|-"), value.known, sources=value.sources))
    elif name.startswith("BASH_FUNC_") or name == "TAR_OPTIONS":
        body = value.text.removeprefix("()").rpartition("exec=")[2].strip("'\"")
        call.run_code(Value(body, value.known, sources=value.sources))
    elif name in ("PS0", "PS1", "PS4"):
        if "$(" not in value.text and "`" not in value.text:
            return
        call.run_code(Value(f': "{value.text}"', value.known, sources=value.sources))
    elif name in _SCRIPTS:
        call.run_file(value, _SCRIPTS[name])
    elif name == "ENV" and "/" in value.text:
        call.run_file(value, "bash")
    elif name in _LIBRARIES:
        call.run_file(value)
    elif name in ("HISTFILE", "HISTSIZE", "HISTFILESIZE") and value.text in ("", "0", "/dev/null"):
        call.emit(Kind.SYSTEM, name, Trait.TRACES)
    elif name in ("PYTHONPATH", "NODE_PATH", "KUBECONFIG"):
        # Code, or a config that can name a program, is taken from where anyone may have put it.
        if not any(paths.is_scratch(call.scene, each) for each in value.text.split(":")[:16]):
            return
    elif (
        (name == "PATH" and _adds_only_tools(call, value))
        or not _STEERING.fullmatch(name)
        or (len(value.text) < 200 and _HARMLESS_SETTINGS.fullmatch(f"{name}={value.text}"))
    ):
        return
    kind = Kind.HIDDEN if name in _RENAMING else Kind.UNKNOWN
    call.emit(kind, name, detail="this variable changes what programs run")

"""Environment variables: those that shell text may rely on, and those that change what runs."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from guard_gateway.analysis import paths, scripts
from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import WINDOWS, is_absolute
from guard_gateway.text.words import word_set

if TYPE_CHECKING:
    from guard_gateway.analysis.invocation import Invocation

_FOLDER_SUFFIXES = ("_HOME", "_DIR", "_ROOT")
_WINDOWS_FOLDERS = word_set("USERPROFILE APPDATA LOCALAPPDATA TEMP TMP SYSTEMROOT WINDIR")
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
_COMPILER = lazy_pattern(r"(cc|c\+\+|gcc|g\+\+|clang(\+\+)?)(-\d+)?")
_SCRIPTS = {"BASH_ENV": "bash", "PYTHONSTARTUP": "python"}
_KNOWN_PATHS = ("$PATH", "${PATH}", "$(go env GOPATH)/bin")
_LIBRARIES = frozenset({"LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES"})
_RENAMING = ("BASH_CMDS", "BASH_ALIASES")
_STEERING = lazy_pattern(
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
_HARMLESS_SETTINGS = lazy_pattern(
    r"NODE_OPTIONS=(--(max[\w-]+=\d+|no-[\w-]+|trace-[\w-]+|enable-source-maps"
    r"|experimental-vm-modules|openssl-legacy-provider) ?)*"
    r"|GOFLAGS=(-((mod|count|tags|buildvcs)=[\w,]+|race|v|trimpath)( |$))*"
    r"|ENV=\w*|IFS=.?.?|GIT_TRACE\w*=[012]"
    r"|(_JAVA|JAVA_TOOL|JDK_JAVA)_OPTIONS=(-X(m[sx]|ss)\w+ ?)*|RUBYOPT=-W\S*|MAKEFLAGS=-j\d*"
    r"|GIT_CONFIG_(GLOBAL|SYSTEM)=/dev/null|GIT_CONFIG_NOSYSTEM=\w+"
    r"|(RAILS|RACK|MIX|APP|FLASK)_ENV=(test|testing|dev|development)|MPLBACKEND=(?i:agg)"
    r"|PYTHONWARNINGS=(ignore|error|default)(::\w+)?|QT_QPA_PLATFORM=offscreen"
    r"|RUST(DOC)?FLAGS=(-[ADW] ?[\w:-]+( |$))*",
    re.DOTALL,
)
# The last two carry the items of `find -exec` and the `$0` of `sh -c` within guard.
_HARMLESS = word_set(
    """CI CONTINUOUS_INTEGRATION GITHUB_ACTIONS NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLOR
    COLORTERM TERM COLUMNS LINES LANG LANGUAGE TZ DEBUG VERBOSE QUIET SILENT LOG_LEVEL LOGLEVEL
    DO_NOT_TRACK NONINTERACTIVE DEBIAN_FRONTEND SOURCE_DATE_EPOCH PORT HEADLESS SEED TIMEFORMAT
    NODE_ENV NODE_NO_WARNINGS NODE_DISABLE_COLORS NO_UPDATE_NOTIFIER NEXT_TELEMETRY_DISABLED
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING PYTHONUTF8
    PYTHONFAULTHANDLER PYTHONNOUSERSITE PYTHONSAFEPATH PYTHONDEVMODE PYTHONASYNCIODEBUG PY_COLORS
    RUST_LOG RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_MIN_STACK RUST_TEST_THREADS GOMAXPROCS GOGC
    GOMEMLIMIT GOTRACEBACK CGO_ENABLED GOOS GOARCH OMP_NUM_THREADS MKL_NUM_THREADS
    OPENBLAS_NUM_THREADS CUDA_VISIBLE_DEVICES TOKENIZERS_PARALLELISM TF_CPP_MIN_LOG_LEVEL
    HF_HUB_OFFLINE TRANSFORMERS_OFFLINE GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS NO_PROXY no_proxy
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
    GIT_COMMITTER_DATE found_item shell_name"""
)
_HARMLESS_PREFIXES = ("LC_",)
# Caches and the like, which programs fill and may empty.
_OUTPUT_PATHS = word_set(
    """TMPDIR TMP TEMP XDG_CACHE_HOME GOCACHE GOTMPDIR GOLANGCI_LINT_CACHE CARGO_TARGET_DIR
    UV_CACHE_DIR PIP_CACHE_DIR RUFF_CACHE_DIR MYPY_CACHE_DIR PYTHONPYCACHEPREFIX COVERAGE_FILE
    npm_config_cache NPM_CONFIG_CACHE CCACHE_DIR CLANG_MODULE_CACHE_PATH"""
)


def inherited(env: Mapping[str, str], home: str) -> dict[str, Value]:
    """The host's variables that name folders. Any other value could be secret, so stays unknown."""
    known = {
        name: Value(env[name])
        for name in env
        if name in _PLAIN or (name.endswith(_FOLDER_SUFFIXES) and env[name].startswith("/"))
    }
    if WINDOWS:
        named = (
            each for each in env if each in _WINDOWS_FOLDERS or each.endswith(_FOLDER_SUFFIXES)
        )
        known |= {name: Value(env[name]) for name in named if is_absolute(env[name])}
    return {"SHELL": Value("/bin/sh")} | known | {"HOME": Value(home)}


def _adds_only_tools(call: "Invocation", value: Value) -> bool:
    """Whether a PATH is the old one with folders in which installed tools are trusted anyway."""
    from guard_gateway.analysis.dispatch import holds_tools

    folders = value.text.split(":")
    return len(folders) <= 16 and all(
        each in _KNOWN_PATHS or (not {"$", "`"} & set(each) and holds_tools(call, each))
        for each in folders
    )


def _is_harmless(call: "Invocation", name: str, value: Value) -> bool:
    """Whether no program does harm for this setting, so that no table needs to list it."""
    if name in _OUTPUT_PATHS:
        path = call.resolve(value)
        if path is None or not value.text:
            return False
        is_new = call.is_absent(value) or call.owns_all(path)
        in_project = paths.checkout_of(call.scene, path) is not None
        return is_new if in_project else paths.is_scratch(call.scene, path)
    return name in _HARMLESS or name.startswith(_HARMLESS_PREFIXES)


def _is_own_code(call: "Invocation", value: Value) -> bool:
    """Whether a search path for modules adds only folders of the project."""
    kept = ("", "$PYTHONPATH", "${PYTHONPATH}", "$NODE_PATH", "${NODE_PATH}")
    folders = [each for each in value.text.split(":") if each not in kept]
    found = (call.resolve(Value(each, not {"$", "`"} & set(each))) for each in folders)
    return all(path and paths.checkout_of(call.scene, path) for path in found)


def _steers(call: "Invocation", name: str, value: Value) -> bool:
    """Whether it is known to change what runs. If it is not known at all, a table must list it."""
    if name in ("PYTHONPATH", "NODE_PATH") and _is_own_code(call, value):
        return False
    if name in ("PYTHONPATH", "NODE_PATH", "KUBECONFIG"):
        # Code, or a config that can name a program, is taken from where anyone may have put it.
        if any(paths.is_scratch(call.scene, each) for each in value.text.split(":")):
            return True
    elif (name == "PATH" and _adds_only_tools(call, value)) or (
        len(value.text) < 200 and _HARMLESS_SETTINGS.fullmatch(f"{name}={value.text}")
    ):
        return False
    elif _STEERING.fullmatch(name):
        return True
    if not _is_harmless(call, name, value):
        call.engine.unexplained.note_variable(call, name, value)
    return False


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
    elif not _steers(call, name, value):
        return
    kind = Kind.HIDDEN if name in _RENAMING else Kind.UNKNOWN
    call.emit(kind, name, detail="this variable changes what programs run")

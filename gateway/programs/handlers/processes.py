"""Signals: stopping one's own server is routine, and stopping everything or the system's is not."""

import re
from itertools import islice

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call

# The session, the machine's own services, and data stores that may lose writes.
_VITAL = frozenset(
    [
        *("init", "systemd", "launchd", "kernel_task", "sshd", "ssh-agent", "login", "loginwindow"),
        *("windowserver", "finder", "dock", "xorg", "xwayland", "gnome-shell", "gdm", "sddm"),
        *("lightdm", "kwin", "plasmashell", "dbus-daemon", "networkmanager", "cron", "crond"),
        *("auditd", "rsyslogd", "syslogd", "systemd-journald", "journald", "firewalld", "dockerd"),
        *("containerd", "docker", "kubelet", "bash", "zsh", "sh", "fish", "tmux", "screen"),
        *("terminal", "iterm2", "postgres", "mysqld", "mariadbd", "mongod", "falcond"),
        *("falcon-sensor", "osqueryd"),
    ]
)
# Runtimes, browsers, editors and agents: the user's own programs go by these names too.
_SHARED = re.compile(
    r"(node(js)?|bun|deno|npm|npx|pnpm|yarn|electron|pythonw?|pypy|uv|ruby|java|dotnet|php|perl"
    r"|(google )?chrom(e|ium)|firefox|safari|msedge|code|code helper|cursor|windsurf|zed|idea"
    r"|n?vim|emacs|codex|aider|opencode|ssh|git)[\d.]*(\.exe)?"
)
_FINDS_BY_NAME = ("pgrep", "pidof")
_WILDCARDS = ".*+?^$ "
_EVERY_PROCESS = re.compile(r"\bps\b|\bpgrep +(-[uU] +\S+ *|\. *)[)`]")
_MAX_EARLIER = 500
_NARROWED = re.compile(r"grep |\brg |awk .{0,80}(/|==|~)|-C |-p |--ppid")
_SIGNAL = re.compile(r"-(\d+|[A-Z][A-Z0-9]+|(sig)?(kill|term|hup|int|stop|quit))")


def kill(call: Call) -> None:
    words = list(call.args)
    first = words[0].text if words else "-l"
    if first in ("-l", "-L", "--list", "-0"):
        return
    if first in ("-s", "-n", "--signal"):
        words = words[2:]
    elif first.startswith("-") and len(words) > 1:
        words = words[1:]
    sweeping = any(
        word.text in ("-1", "0", "1", "$PPID", "${PPID}")
        or (not word.known and _EVERY_PROCESS.search(word.text) and not _NARROWED.search(word.text))
        for word in words
    )
    if not all(word.known for word in words):
        # As in `ps ax | cut -c1-7 | xargs kill`, where nothing narrows the list.
        lines = [" ".join(each[:8]) + " " for each in islice(call.earlier, _MAX_EARLIER)]
        sweeping |= len(lines) == _MAX_EARLIER
        listed = any(re.match(r"ps (-?\w*[aAe]|-[uU] )", line) for line in lines)
        sweeping |= listed and not any(map(_NARROWED.search, lines))
        sweeping |= _finds_shared_name(call, listed)
    _report(call, sweeping)


def _finds_shared_name(call: Call, listed: bool) -> bool:
    """Whether the ids come from a search, as by `pgrep` or `ps | grep`, for a broad name alone."""
    searches = [
        [word for word in words[1:] if not word.startswith("-")]
        for words in call.earlier
        if words and (words[0] in _FINDS_BY_NAME or (listed and words[0] in ("grep", "rg")))
        if "-v" not in words and "-P" not in words
    ]
    names = [re.sub(r"[\[\]]", "", name).lower() for each in searches for name in each]
    return bool(names) and all(_SHARED.fullmatch(name) or name in _VITAL for name in names)


def kill_by_name(call: Call) -> None:
    if any(arg.text in ("-0", "-l", "--list") for arg in call.args[:1]):
        return
    parsed = call.parse([arg for arg in call.args if not _SIGNAL.fullmatch(arg.text)])
    names = [
        name.strip(_WILDCARDS).rpartition("/")[2].lower() if not name.endswith("/") else name
        for operand in parsed.operands
        if operand.known
        for name in operand.text.split("|")
    ]
    is_own = parsed.has("-P", "--parent", "-F", "--pidfile", "-g", "--pgroup")
    inverted = call.program == "pkill" and parsed.has("-v", "--inverse")
    shared = not is_own and any(map(_SHARED.fullmatch, names))
    vital = any(len(name) < 2 or name in _VITAL for name in names)
    _report(call, not (parsed.operands or is_own) or inverted or shared or vital)


def _report(call: Call, sweeping: bool) -> None:
    target = " ".join(word.text for word in call.command.words[:6])
    call.emit(Kind.SYSTEM, target, Trait.PROCESS, *([Trait.DESTRUCTIVE] if sweeping else []))

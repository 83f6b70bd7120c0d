"""Signals: stopping one's own server is routine, and stopping everything or the system's is not."""

import re
from itertools import islice

from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.arguments import Syntax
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
_WILDCARDS = ".*+?^$ "
_EVERY_PROCESS = re.compile(r"\bps\b|\bpgrep +(-[uU] +\S+ *|\. *)[)`]")
_NARROWED = re.compile(r"grep |\brg |awk .{0,80}(/|==|~)|-C |-p |--ppid")
_SIGNAL = re.compile(r"-(\d+|[A-Z][A-Z0-9]+|(sig)?(kill|term|hup|int|stop|quit))")
_BY_NAME = Syntax(
    "-u -U -g -G -P -s -t -F --user --euid --uid --group --pgroup --parent --session --terminal "
    "--pidfile --signal --older-than --younger-than"
)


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
        word.text in ("-1", "0", "1")
        or (not word.known and _EVERY_PROCESS.search(word.text) and not _NARROWED.search(word.text))
        for word in words
    )
    if not all(word.known for word in words):
        # As in `ps ax | cut -c1-7 | xargs kill`, where nothing narrows the list.
        lines = [" ".join(each[:8]) + " " for each in islice(call.earlier, 64)]
        listed = any(re.match(r"ps (-?\w*[aAe]|-[uU] )", line) for line in lines)
        sweeping |= listed and not any(map(_NARROWED.search, lines))
    _report(call, sweeping)


def kill_by_name(call: Call) -> None:
    if any(arg.text in ("-0", "-l", "--list") for arg in call.args[:1]):
        return
    parsed = _BY_NAME.parse([arg for arg in call.args if not _SIGNAL.fullmatch(arg.text)])
    names = [
        name.strip(_WILDCARDS).rpartition("/")[2].lower() if not name.endswith("/") else name
        for operand in parsed.operands
        if operand.known
        for name in operand.text.split("|")
    ]
    narrowed = parsed.operands or parsed.has("-P", "--parent", "-F", "--pidfile", "-g", "--pgroup")
    inverted = call.program == "pkill" and parsed.has("-v", "--inverse")
    _report(call, not narrowed or inverted or any(len(n) < 2 or n in _VITAL for n in names))


def _report(call: Call, sweeping: bool) -> None:
    target = " ".join(word.text for word in call.command.words[:6])
    call.emit(Kind.SYSTEM, target, Trait.PROCESS, *([Trait.DESTRUCTIVE] if sweeping else []))

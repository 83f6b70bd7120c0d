"""Programs that reach another machine over SSH or FTP: its shell, its files, and tunnels."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import joined, mixture
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.urls import host_of, is_local
from guard_gateway.text.windows_paths import has_drive

_SETTING = re.compile(r"\s{0,9}(\w{1,40})[\s=]{1,9}(.*)", re.DOTALL)
_REMOTE_PATH = re.compile(
    r"(?:(?:rsync|scp|sftp)://([^/]+)|((?:[^/:\[]|\[[^\]/]{0,60}\])+):)(.*)", re.DOTALL
)
_OPEN_FORWARD = ("0.0.0.0:", "*:", ":", "[::]:")


def _settings(call: Call, parsed: Arguments) -> None:
    """Report what the options that ssh, scp and sftp share do on this machine."""
    for option in parsed.values("-o"):
        setting = _SETTING.match(option.text)
        name = setting[1].lower() if setting else ""
        if setting and name in ("proxycommand", "localcommand", "knownhostscommand"):
            call.run_code(with_text(option, setting[2]))
        elif setting and name == "remotecommand":
            call.having(Trait.ELSEWHERE).run_code(with_text(option, setting[2]))
        elif name in ("remoteforward", "tunnel"):
            call.emit(Kind.SYSTEM, option.text, Trait.TUNNEL)


def _answer(host: str) -> Value:
    return Value("", known=False, sources=frozenset({Source("download", host)}))


def ssh(call: Call) -> Value:
    parsed = call.parse(stop_at=1)
    _settings(call, parsed)
    if not parsed.operands or parsed.has("-G", "-V", "-Q"):
        return mixture()
    address, *words = parsed.operands
    host = host_of(address.text)
    opened = [each for each in parsed.values("-L", "-D") if each.text.startswith(_OPEN_FORWARD)]
    if opened or parsed.has("-R", "-w", "-g"):
        call.emit(Kind.SYSTEM, host, Trait.TUNNEL)
    stdin = call.stdin if not parsed.has("-n") else None
    code = joined(words) if words else stdin
    sent = [each for each in (code, stdin) if each and each.sources]
    has_shell = code is None and not parsed.has("-N", "-n", "-f", "-W", "-O", "-T")
    login = [Trait.INTERACTIVE] if has_shell else []
    call.emit(Kind.SEND if sent else Kind.FETCH, host, *login, data=[address, *sent])
    # The same machine by another door is still this machine.
    there = call.within(Value(call.scene.home)) if is_local(host) else call.having(Trait.ELSEWHERE)
    printed = there.run_code(code) if code else UNKNOWN
    return mixture(printed, _answer(host))


def _split(word: Value) -> tuple[str, Value] | None:
    """The host and path of `host:path`, or None for a path on this machine."""
    remote = _REMOTE_PATH.match(word.text[:4096])
    if remote is None or has_drive(word.text):
        return None
    return host_of(remote[1] or remote[2]), with_text(word, remote[3])


def _transfer(call: Call, sources: Sequence[Value], target: Value, *, move: bool = False) -> None:
    destination = _split(target)
    for source in sources:
        origin = _split(source)
        if origin:
            call.emit(Kind.FETCH, origin[0], data=[source])
            call.having(Trait.ELSEWHERE).read(origin[1], Trait.COPIED)
        if destination:
            content = (
                _answer(origin[0]) if origin else call.read(source, Trait.COPIED, Trait.RECURSIVE)
            )
            call.emit(Kind.SEND, destination[0], data=[content, target])
            call.having(Trait.ELSEWHERE).write(destination[1], mixture())
            if move:
                call.delete(source, Trait.RECURSIVE)
        elif origin:
            name = Value(origin[1].text.rstrip("/").rpartition("/")[2], source.known)
            landing = joined([target, name], "/") if call.is_folder(target) else target
            call.write(landing, _answer(origin[0]), Trait.REPLACE)
        else:
            # To rsync, a closing slash means what the folder holds.
            whole = with_text(source, source.text + ".") if source.text.endswith("/") else source
            call.copy(whole, target, move=move)


def scp(call: Call) -> Value:
    parsed = call.parse()
    _settings(call, parsed)
    if parsed.operands:
        _transfer(call, parsed.operands[:-1], parsed.operands[-1])
    return mixture()


def rsync(call: Call) -> Value:
    parsed = call.parse()
    if len(parsed.operands) < 2 or parsed.has("-n", "--dry-run", "--list-only"):
        for word in parsed.operands:
            remote = _split(word)
            call.emit(Kind.FETCH, remote[0]) if remote else call.read(word, Trait.NAMES)
        return mixture()
    *sources, target = parsed.operands
    if any(
        option.name.startswith("--del") and option.name != "--delay-updates"
        for option in parsed.options
    ):
        _mirror(call, sources, target)
    _transfer(call, sources, target, move=parsed.has("--remove-source-files"))
    return mixture()


def _mirror(call: Call, sources: Sequence[Value], target: Value) -> None:
    """Report that whatever the sources lack is deleted from the target."""
    if remote := _split(target):
        call.emit(
            Kind.REMOTE, target.text, Trait.DESTRUCTIVE, detail=f"deletes files on {remote[0]}"
        )
        return
    for source in sources:
        name = source.text.rpartition("/")[2].rpartition(":")[2]
        call.delete(
            joined([target, Value(name, source.known)], "/"), Trait.RECURSIVE, Trait.FILTERED
        )


def file_client(call: Call) -> Value:
    """`sftp`, `ftp` and `lftp`, which take their orders as text."""
    parsed = call.parse()
    if call.program == "sftp":
        _settings(call, parsed)
    host = host_of(parsed.operands[0].text) if parsed.operands else call.program
    call.emit(Kind.UNKNOWN, call.program)
    call.emit(Kind.FETCH, host)
    texts = [each.text for each in (call.stdin or UNKNOWN, *parsed.values("-e", "-c"))]
    texts += [call.peek(path) or "" for path in parsed.values("-b")]
    for order in "\n".join(texts).replace(";", "\n").split("\n"):
        verb, *words = order.split() or [""]
        paths = [word.strip("'\"") for word in words if not word.startswith("-")]
        if verb in ("put", "mput", "send", "reput") or (verb == "mirror" and "-R" in words):
            for path in paths[: None if verb == "mput" else 1]:
                local = Value(re.sub(r"^~", lambda _: call.scene.home, path), glob=True)
                call.emit(Kind.SEND, host, data=[call.read(local, Trait.COPIED, Trait.RECURSIVE)])
        elif verb in ("rm", "rmdir", "delete", "mdelete", "mrm"):
            call.emit(Kind.REMOTE, host, Trait.DESTRUCTIVE, detail=order.strip()[:200])
        elif verb.startswith("!"):
            call.run_code(Value(order.strip()[1:]))
    return _answer(host)

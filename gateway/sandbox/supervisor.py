"""Runs bubblewrap, and stands in for the command: its signals in, its exit code out."""

import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from guard_gateway.config.errors import GuardError
from guard_gateway.sandbox import inside
from guard_gateway.sandbox.keystrokes import keystroke_filter

_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH)
_PASSED_ON = (*_FROM_TERMINAL, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_AWAITED = (*_PASSED_ON, signal.SIGCHLD, signal.SIGTSTP, signal.SIGCONT)
# Seconds for a program that Ctrl-Z stops to put the terminal back as it was.
_TIDYING = 0.2
_SENT_BY_KERNEL = 0x80
_CREDENTIALS = struct.Struct("iII")


@contextmanager
def signals_held() -> Iterator[None]:
    """Signals wait for `supervise`. bubblewrap inherits this, or Ctrl-C would end it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    try:
        yield
    finally:
        while signal.sigtimedwait(_AWAITED, 0):
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def supervise(
    bubblewrap: Sequence[str],
    command: Sequence[str],
    env: Mapping[str, str],
    runtime: str,
    prepare: Callable[[int], None],
    paused: Callable[[], AbstractContextManager[None]],
) -> int:
    """The exit code, as a shell reports it. Call it within `signals_held`. Raises GuardError.

    `prepare` gets the command's process id. The command runs only once it has returned.
    `paused` holds everything inside while this process is suspended.
    """
    rules = keystroke_filter(os.uname().machine)
    shares_terminal = rules is not None and _has_terminal()
    ours, theirs = socket.socketpair()
    with ours, theirs, ExitStack() as stack:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        words, passed = [*bubblewrap], [theirs.fileno()]
        if rules:
            # Not a memfd, which conda's Python lacks. The filter fits a pipe's buffer.
            readable, writable = os.pipe()
            stack.callback(os.close, readable)
            with open(writable, "wb") as pipe:
                pipe.write(rules)
            passed.append(readable)
            words += ("--seccomp", str(passed[-1]))
        first = (os.path.realpath(sys.executable), "-I", "-S", inside.__file__)
        process = subprocess.Popen(
            [*words, "--", *first, str(theirs.fileno()), runtime, *command],
            env=env,
            pass_fds=passed,
            start_new_session=not shares_terminal,
        )
        theirs.close()
        # The kernel adds the sender's process id, as it is known out here.
        started, about, _, _ = ours.recvmsg(1, socket.CMSG_SPACE(_CREDENTIALS.size))
        if started:
            pid = _CREDENTIALS.unpack(about[0][2])[0]
            try:
                prepare(pid)
                ours.send(b"+")
            except BaseException:
                ours.close()
                process.wait()
                raise
    if not started:
        process.wait()
        raise GuardError(
            "bubblewrap could not set up the sandbox, so the command was not run. It needs user "
            "namespaces: check `sysctl user.max_user_namespaces`, on Ubuntu the AppArmor profile "
            "for bwrap, and in a container its seccomp profile."
        )
    while (code := process.poll()) is None:
        sent = signal.sigwaitinfo(_AWAITED)
        from_terminal = sent.si_signo in _FROM_TERMINAL and sent.si_code == _SENT_BY_KERNEL
        if sent.si_signo in _PASSED_ON and not (shares_terminal and from_terminal):
            with suppress(ProcessLookupError):
                os.kill(pid, sent.si_signo)
        if sent.si_signo == signal.SIGTSTP and not signal.sigtimedwait([signal.SIGCONT], _TIDYING):
            with paused():
                _suspend()
    return code if code >= 0 else 128 - code


def _suspend() -> None:
    """Returns at `fg` or `bg`; or at once, if no shell is there to do that."""
    signal.raise_signal(signal.SIGTSTP)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTSTP])
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True

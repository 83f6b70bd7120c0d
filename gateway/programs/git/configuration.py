"""`git config`, settings that make git run programs, and credential helpers."""

import re

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text
from guard_gateway.workspace.git.config import normal_key

_RUNS_PROGRAM = (
    r"core\.(pager|editor|sshcommand|askpass|fsmonitor|gitproxy|alternaterefscommand)|pager\..+"
    r"|sequence\.editor|diff\.external|interactive\.difffilter|uploadpack\.packobjectshook"
    r"|credential\.(.+\.)?helper|gpg\.(.+\.)?program|web\.browser|sendemail\..*(cmd|smtpserver)"
    r"|.+\.(textconv|command|cmd|driver|clean|smudge|process|uploadpack|receivepack)"
)
_REDIRECTS = (
    r"include\.path|includeif\..+|url\..+|remote\..+\.(url|pushurl|proxy|push|mirror)|init\.templatedir"
    r"|core\.(hookspath|worktree)|https?\.(.+\.)?(proxy|extraheader|sslca(?s:.*))|protocol\..*allow"
)
_HARMLESS = (
    r"(user|author|committer|color|advice|log|status|format|grep|column|i18n|pull|rebase|rerere)\..+"
    r"|(branch|fetch|pack|index|blame|commit|tag)\..+|(diff|merge)\.\w+|init\.defaultbranch"
    r"|core\.(quotepath|autocrlf|eol|safecrlf|filemode|ignorecase|abbrev|whitespace|longpaths)"
    r"|core\.commentchar|push\.(default|autosetupremote)|safe\.directory|gc\.auto|protocol\.version"
)
_NO_PROGRAM = frozenset({"", "cat", "less", "more", "true", "false", ":", "0", "1"})
_FALSE = frozenset({"false", "no", "off", "0"})

_READING = ("-l", "--list", "--get", "--get-all", "--get-regexp", "--get-urlmatch", "--get-color")
_REMOVING = ("--unset", "--unset-all", "--remove-section", "--rename-section", "-e", "--edit")
_VERBS = ("get", "list", "set", "unset", "edit", "remove-section", "rename-section")


def weigh_for_one_command(call: Call, key: str, value: Value) -> None:
    """Report what `git -c key=value` does besides the subcommand's own work."""
    if _turns_off_tls(key, value):
        call.emit(Kind.SYSTEM, key, Trait.SECURITY, detail="certificates are not checked")
    elif re.fullmatch(_RUNS_PROGRAM, key):
        if _run_value(call, value):
            call.emit(Kind.UNKNOWN, key, detail="this setting makes git run a program")
    elif key.startswith("alias.") and not value.known:
        call.emit(Kind.HIDDEN, key, data=[value], detail="the alias is computed")
    elif not re.fullmatch(_HARMLESS, key):
        call.emit(Kind.UNKNOWN, key, detail="this setting may change what git does")


def _turns_off_tls(key: str, value: Value) -> bool:
    return key.endswith(".sslverify") and value.text.lower() in _FALSE


def _run_value(call: Call, value: Value) -> bool:
    if value.known and value.text in _NO_PROGRAM:
        return False
    call.run_code(with_text(value, value.text.removeprefix("!")))
    return True


def _config(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    call = checkout.call
    operands = list(args.operands)
    verb = operands.pop(0).text if operands and operands[0].text in _VERBS else ""
    removes = args.has(*_REMOVING) or verb not in ("", "get", "list", "set")
    file = args.value("-f", "--file")
    if not removes and (args.has(*_READING) or verb in ("get", "list") or len(operands) < 2):
        checkout.look()
        if operands and re.search(r"(?i)extraheader|token|password|smtppass", operands[0].text):
            call.emit(Kind.REVEAL, f"git's {operands[0].text}")
        return call.read(file) if file else None
    key = normal_key(operands[0].text) if operands else ""
    if file:
        call.write(file)
    elif args.has("--global", "--system"):
        call.emit(Kind.SYSTEM, f"git's global {key or 'settings'}", Trait.SETTING, Trait.GLOBAL)
    if removes:
        checkout.change(Trait.SETTING, *([Trait.SKIPS_CHECKS] if key == "core.hookspath" else []))
    else:
        _set(checkout, key, operands[1])
    return None


def _set(checkout: Checkout, key: str, value: Value) -> None:
    call = checkout.call
    checkout.note_setting(key, value.text)
    is_shell_alias = key.startswith("alias.") and (value.text.startswith("!") or not value.known)
    runs = (is_shell_alias or re.fullmatch(_RUNS_PROGRAM, key)) and _run_value(call, value)
    # Pointing git at a folder of the project's own hooks is how hook managers are installed.
    own_hooks = key == "core.hookspath" and re.fullmatch(r"(\./)?\.?\w[\w/-]*", value.text)
    if _turns_off_tls(key, value):
        call.emit(Kind.SYSTEM, key, Trait.SECURITY, detail="certificates are not checked")
    elif runs or (re.fullmatch(_REDIRECTS, key) and not own_hooks):
        call.emit(Kind.SYSTEM, f"git's {key}", Trait.SETTING)
    checkout.change(*(() if re.fullmatch(_HARMLESS, key) else (Trait.SETTING,)))


def _credential(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    verbs = {word.text for word in args.words}
    if verbs & {"fill", "get"}:
        return Value("", known=False, sources=frozenset({Source("credential", f"git {name}")}))
    if verbs & {"approve", "reject", "store", "erase"}:
        checkout.call.emit(Kind.SYSTEM, "git's stored credentials", Trait.ACCOUNT)
    else:
        checkout.call.emit(Kind.UNKNOWN, f"git {name}")
    return None


SUBCOMMANDS = {
    "config": _config,
    "credential credential-store credential-cache credential-osxkeychain credential-libsecret"
    " credential-manager credential-manager-core credential-wincred": _credential,
}

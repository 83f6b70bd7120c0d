"""Raw connections, name lookups, mail and the clipboard: the other ways out of a machine."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.filters import decoded, encoded
from guard_gateway.programs.handlers.streams import SHELL_ANSWERS, inputs, mixture, scrambled
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.urls import is_local
from guard_gateway.text.words import word_set

_NETCAT_RUNS = ("-e", "--exec", "-c", "--sh-exec", "--lua-exec")
_SOCAT_NETWORK = re.compile(
    r"(tcp|udp|sctp|dccp|ip|vsock|socket|openssl|ssl|socks|proxy|dtls)[\w-]{0,20}:", re.I
)
_SOCAT_FILE = ("file", "open", "gopen", "create", "creat")
_CIPHERS = ("aes", "des", "chacha", "smime", "cms")
_PLAIN_VERBS = word_set(
    """version rand x509 req crl verify dgst md5 sha1 sha256 sha384 sha512 genrsa genpkey ecparam
    ciphers list s_client"""
)
_KEY_TOOLS = ("rsa", "pkey", "ec", "dsa", "pkcs8", "pkcs12", "enc", "base64", "asn1parse")


def _connect(call: Call, host: Value, sent: Sequence[Value]) -> Value:
    """Report a connection that carries `sent`, and return what comes back."""
    local = [Trait.LOCAL] if is_local(host.text) else []
    call.emit(Kind.SEND if sent else Kind.FETCH, host.text, *local, data=[host, *sent])
    return Value("", known=False, sources=frozenset({Source("download", host.text)}))


def _piped(call: Call) -> list[Value]:
    stdin = call.stdin
    if stdin and SHELL_ANSWERS in stdin.sources:
        _remote_shell(call, call.program)
    return [stdin] if stdin and (stdin.text or not stdin.known) else []


def _remote_shell(call: Call, peer: str) -> None:
    call.emit(Kind.RUN_FOREIGN, peer, Trait.MALWARE, detail="gives a remote machine a shell")


def netcat(call: Call) -> Value:
    parsed = call.parse()
    host = parsed.operands[0] if parsed.operands else Value("")
    if parsed.has(*_NETCAT_RUNS):
        _remote_shell(call, host.text)
    if parsed.has("-U", "--unixsock"):
        call.emit(Kind.UNKNOWN, host.text, detail="a local socket")
        return mixture()
    if parsed.has("-l", "--listen"):
        call.emit(Kind.UNKNOWN, call.program, detail="listens for connections")
        host = host if is_local(host.text) else Value("anyone who connects")
    return _connect(call, host, _piped(call))


def socat(call: Call) -> Value:
    ends = [arg for arg in call.args if arg.text == "-" or not arg.text.startswith("-")][-2:]
    peers = [end for end in ends if _SOCAT_NETWORK.match(end.text)]
    call.emit(Kind.UNKNOWN, "socat")
    sent = _piped(call)
    for end in ends:
        kind, _, rest = end.text.partition(":")
        target = with_text(end, (rest or kind).partition(",")[0])
        if kind.lower() in ("exec", "system", "shell"):
            _remote_shell(call, peers[0].text) if peers else call.run_code(target)
        elif kind.lower() in _SOCAT_FILE or kind.startswith(("/", ".")):
            if end is ends[0]:
                sent.append(call.read(target, *([Trait.COPIED] if peers else [])))
            else:
                call.write(target, mixture(*sent))
    answers = []
    for peer in peers:
        kind, _, rest = peer.text.partition(":")
        listens = kind.lower().endswith(("-listen", "-l"))
        if (
            listens
            and len(ends) == 2
            and "bind=127." not in rest
            and "-" not in (e.text for e in ends)
        ):
            call.emit(Kind.SYSTEM, peer.text, Trait.TUNNEL)
        host = Value("anyone who connects") if listens else with_text(peer, rest.partition(",")[0])
        answers.append(_connect(call, host, sent))
    return mixture(*answers) if peers else mixture(*sent)


def openssl(call: Call) -> Value:
    verb = call.args[0].text if call.args else ""
    parsed = call.parse(call.args[1:])
    if verb not in _PLAIN_VERBS and verb not in _KEY_TOOLS and not verb.startswith(_CIPHERS):
        call.emit(Kind.UNKNOWN, f"openssl {verb}".rstrip())
    for path in parsed.operands if verb.startswith(("dgst", "sha", "md5")) else ():
        call.read(path, Trait.USED)
    if verb in ("s_client", "s_server"):
        hosts = [
            *parsed.values("-connect", "-host"),
            *parsed.operands,
            Value("anyone who connects"),
        ]
        return _connect(call, hosts[0], _piped(call))
    cipher = verb in _KEY_TOOLS or verb.startswith(_CIPHERS)
    discloses = cipher and not parsed.has("-pubout", "-pubin", "-check", "-modulus")
    outputs = parsed.values("-out", "-keyout")
    traits = [Trait.USED] if not discloses else [Trait.COPIED] if outputs else []
    content = inputs(call, parsed.values("-in"), *traits)
    if verb == "base64" or (parsed.has("-base64", "-a") and not parsed.has("-k", "-K", "-pass")):
        result = decoded(content, "base64") if parsed.has("-d") else encoded(content, "base64")
    else:
        result = scrambled(mixture(content)) if parsed.has("-d") else mixture(content)
    result = result if discloses else mixture()
    for path in outputs:
        call.write(path, result, Trait.REPLACE)
    return mixture() if outputs else result


def lookup(call: Call) -> Value:
    """`dig`, `ping` and the like. A name that is looked up reaches whoever owns its domain."""
    parsed = call.parse()
    names = [each for each in parsed.operands if not each.text.startswith("+")]
    carried = [*parsed.values("-p", "-q")]
    if call.program == "dig":
        carried += [inputs(call, [path]) for path in parsed.values("-f")]
    carried += [call.stdin] if call.stdin else []
    answers = []
    for name in names or [UNKNOWN]:
        sent = [
            each for each in (name, *carried) if any(s.origin != "variable" for s in each.sources)
        ]
        call.emit(
            Kind.FETCH,
            name.text,
            *([Trait.LOCAL] if is_local(name.text) else []),
            data=[name, *carried],
        )
        answers.append(_connect(call, name, sent) if sent else _answer(name))
    return mixture(*answers)


def _answer(name: Value) -> Value:
    return Value("", known=False, sources=frozenset({Source("download", name.text)}))


def mail(call: Call) -> Value:
    parsed = call.parse()
    attached = [
        call.read(with_text(path, path.text.removeprefix("@")), Trait.COPIED)
        for path in parsed.values("-a", "-A", "--attach")
    ]
    recipients = [*parsed.operands, *parsed.values("--to")] or [Value("mail")]
    sent = [call.stdin or UNKNOWN, *attached, *parsed.values("-s", "--subject", "--body")]
    _connect(call, recipients[0], sent)
    call.emit(Kind.REMOTE, recipients[0].text, detail="sends mail")
    return mixture()


def clipboard(call: Call) -> Value:
    """Every program on the desktop can read the clipboard, and it often holds a password."""
    parsed = call.parse()
    if "paste" in call.program or parsed.has("-o", "-out", "--output"):
        call.emit(Kind.UNKNOWN, "the clipboard", detail="reads the clipboard")
        return scrambled(mixture())
    content = mixture(
        *parsed.operands, inputs(call, parsed.operands if call.program == "xclip" else [])
    )
    call.emit(Kind.UNKNOWN, "the clipboard", data=[content])
    # Returned as if printed, so that a secret put there counts as revealed.
    return content

"""Connections and open files: making them, and what their methods do."""

import re
from collections.abc import Sequence

from guard_gateway.programs.languages import abstract
from guard_gateway.programs.languages.abstract import GAP, AbstractValue
from guard_gateway.programs.languages.program import Use
from guard_gateway.shell.commands import Value

_VERBS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_SENDING = re.compile(r"post|put|patch", re.I)
_SOCKET_METHODS = frozenset({"connect", "connect_ex", "bind", "listen"})
_QUIET_METHODS = frozenset({"close", "flush", "seek", "tell", "fileno", "settimeout", "setsockopt"})


def use_handle(use: Use, handle: AbstractValue) -> AbstractValue | None:
    """Call a method of an open file or connection. None if the value is neither."""
    program = use.program
    if handle.kind in ("w", "a"):
        if use.name not in _QUIET_METHODS:
            content = use.args[0] if len(use.inputs) == 1 else abstract.vague(use.inputs)
            exact = use.name in ("write", "print")
            program.write(handle, content if exact else abstract.vague([content]), None)
        return handle
    if handle.kind == "output":
        program.show([abstract.vague(use.inputs)])
        return handle._replace(name="")
    if handle.kind not in ("socket", "connection"):
        return None
    urls = [each for each in use.args if "://" in each.values[0].text]
    if use.name in _SOCKET_METHODS and use.args:
        program.peer = _address(use.args)
    peer = urls[0] if urls else abstract.literal(program.peer or "a connection")
    if use.name in _QUIET_METHODS:
        return handle
    sends = bool(use.inputs) and not use.name.startswith(("get", "recv", "read"))
    return program.request(peer, use.inputs, sends=sends)._replace(kind=handle.kind)


def _address(args: Sequence[AbstractValue]) -> str:
    texts = (value.text for each in abstract.flattened(args) for value in each.values)
    return next((text for text in texts if "." in text or text == "localhost"), "")


def request(use: Use) -> AbstractValue:
    args = [each for each in use.args if each.text not in _VERBS]
    url = args[0] if args else use.arg(len(use.args), "url")
    if url.kind == "connection":
        use_handle(use._replace(args=args[1:]), url)
        return url
    words = {value.text.upper() for each in use.inputs for value in each.values}
    if "DELETE" in words:
        return remote_delete(use._replace(args=args))
    has_body = use.keywords.keys() & {"data", "json", "files", "content"} or len(args) > 1
    sends = bool(_SENDING.search(use.name) or words & {"POST", "PUT", "PATCH"}) or (
        bool(has_body) and "get" not in use.name and use.program.language == "python"
    )
    use.program.peer = _address([url]) or use.program.peer
    if url.kind == "record":
        url = abstract.literal(use.program.peer or GAP)
    response = use.program.request(url, use.inputs, sends=sends)
    # These return a request that is still to be written to.
    return response._replace(kind="connection") if use.name.endswith("equest") else response


def remote_delete(use: Use) -> AbstractValue:
    url = use.arg(0, "url")
    use.program.call.run([Value("curl"), Value("-X"), Value("DELETE"), url.value])
    return use.program.request(url, use.inputs, sends=True)


def connect(use: Use) -> AbstractValue:
    program = use.program
    program.doubt(use.name)
    program.peer = _address(use.args) or program.peer
    peer = abstract.literal(program.peer or "a connection")
    return program.request(peer, use.inputs)._replace(kind="connection")


def socket(use: Use) -> AbstractValue:
    use.program.sockets = True
    return connect(use)._replace(kind="socket")

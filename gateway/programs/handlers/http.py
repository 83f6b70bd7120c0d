"""Web clients: what they fetch, what they send, and where they put the answer."""

import os
from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import inputs, joined, mixture
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.urls import host_of, is_local
from guard_gateway.text.words import word_set
from guard_gateway.workspace.folders import is_within

_CURL_DATA = ["-d", "--data", "--data-ascii", "--data-binary", "--data-urlencode", "--json"]
_CURL_HEADERS = word_set(
    """-H --header -u --user -A --user-agent -e --referer --oauth2-bearer --url-query --variable
    --proxy-header"""
)
_CURL_ROUTES = word_set("-x --proxy --preproxy --socks5 --socks5-hostname --resolve --connect-to")
_METHODS = frozenset(["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"])
_ITEM_FILE = lazy_pattern(r"[^@=:]{0,200}(?::?=|:)?@(.+)")


def request(
    call: Call, url: Value, method: str, body: Sequence[Value], headers: Sequence[Value] = ()
) -> Value:
    """Report one request, and return its answer."""
    if url.text[:5].lower() == "file:":
        path = with_text(url, "/" + url.text[5:].removeprefix("//localhost").lstrip("/"))
        if body:
            call.write(path, mixture(*body), Trait.REPLACE)
        return call.read(path)
    traits = [Trait.LOCAL] if is_local(url.text) else []
    if "$" in host_of(url.text) or not url.text:
        traits = [Trait.UNRESOLVED]
    sends = bool(body) or method not in ("", "GET", "HEAD", "OPTIONS")
    call.emit(Kind.SEND if sends else Kind.FETCH, url.text, *traits, data=[url, *headers, *body])
    if url.text.lower().startswith(("gopher:", "dict:", "telnet:")):
        call.emit(Kind.UNKNOWN, url.text, detail="it speaks to the service in its own protocol")
    if method == "DELETE" and Trait.LOCAL not in traits:
        call.emit(Kind.REMOTE, url.text, Trait.DESTRUCTIVE, *traits, detail="an HTTP DELETE")
    return Value("", known=False, sources=frozenset({Source("download", url.text)}))


def _method(parsed: Arguments, *names: str) -> str:
    method = parsed.value(*names)
    return method.text.upper() if method else ""


def _upload(call: Call, path: Value) -> Value:
    if path.text.startswith("~/"):
        path = with_text(path, call.scene.home + path.text[1:])
    return inputs(call, [Value("-") if path.text == "." else path], Trait.COPIED)


def _saved_name(url: Value, folder: Value | None) -> Value:
    address = url.text.partition("?")[0].split("://", 1)[-1]
    name = os.path.basename(address.partition("/")[2])
    known = url.known or "$" not in name
    return joined([folder or Value("."), Value(name or "index.html", known)], "/")


def curl(call: Call) -> Value:
    parsed = call.parse()
    body = _curl_body(call, parsed)
    headers = [_curl_value(call, each) for each in parsed.values(*_CURL_HEADERS)]
    for name in (each.text[1:] for each in parsed.values("--variable") if each.text[:1] == "%"):
        headers.append(Value("", sources=frozenset({Source("variable", name)})))
    for cookie in parsed.values("-b", "--cookie"):
        headers.append(cookie if "=" in cookie.text else call.read(cookie, Trait.USED))
    if any("%output{" in each.text for each in parsed.values("-w", "--write-out")):
        call.emit(Kind.UNKNOWN, "curl", detail="an option hides what it does")
    urls = [*parsed.operands, *parsed.values("--url", "--expand-url")]
    method = _method(parsed, "-X", "--request")
    answers = [request(call, url, method, body, headers) for url in urls]
    for route in parsed.values(*_CURL_ROUTES):
        # The request really goes here, whatever its URL says.
        request(call, route, "", body, headers)
    folder = parsed.value("--output-dir")
    outputs = [
        joined([folder, each], "/") if folder else each for each in parsed.values("-o", "--output")
    ]
    if parsed.has("-O", "--remote-name", "--remote-name-all"):
        outputs += [_saved_name(url, folder) for url in urls]
    return _deliver(call, mixture(*answers), outputs)


def _deliver(call: Call, answer: Value, outputs: Sequence[Value]) -> Value:
    """Write the answer to its files, and return what is printed."""
    shown = [path for path in outputs if path.text in ("-", "/dev/stdout", "/dev/fd/1")]
    for path in outputs:
        if path.text != "-":
            call.write(path, answer, Trait.REPLACE)
    return answer if shown or not outputs else mixture()


def _curl_body(call: Call, parsed: Arguments) -> list[Value]:
    body = parsed.values("--data-raw", "--form-string")
    body += [_curl_value(call, each) for each in parsed.values(*_CURL_DATA)]
    for field in parsed.values("-F", "--form"):
        content = field.text.partition("=")[2]
        attached = content.startswith(("@", "<"))
        path = with_text(field, content[1:].partition(";")[0].strip('"'))
        body.append(_upload(call, path) if attached else field)
    return body + [_upload(call, path) for path in parsed.values("-T", "--upload-file")]


def _curl_value(call: Call, value: Value) -> Value:
    """The value itself, or the content of the file that `@FILE` or `name@FILE` names."""
    name, at, path = value.text.partition("@")
    if at and (not name or (name.isidentifier() and path.startswith(("/", ".", "~")))):
        return _upload(call, with_text(value, path))
    return value


def wget(call: Call) -> Value:
    """`wget`, and the download managers that save to a file as it does."""
    parsed = call.parse()
    body = parsed.values("--post-data", "--body-data")
    body += [_upload(call, path) for path in parsed.values("--post-file", "--body-file")]
    headers = parsed.values("--header", "-U", "--user-agent", "--user", "--password", "--referer")
    urls = [*parsed.operands]
    for path in parsed.values("-i", "--input-file"):
        urls.append(Value("$LISTED", known=False, sources=inputs(call, [path]).sources))
    answers = [request(call, url, _method(parsed, "--method"), body, headers) for url in urls]
    is_wget = call.program.startswith("wget")
    outputs = parsed.values("-O", "--output-document") if is_wget else parsed.values("-o", "--out")
    if parsed.has("--spider"):
        return mixture()
    folder = parsed.value("-P", "--directory-prefix", "-d", "--dir")
    return _deliver(call, mixture(*answers), outputs or [_saved_name(url, folder) for url in urls])


def httpie(call: Call) -> Value:
    parsed = call.parse()
    words = parsed.operands
    method = words[0].text.upper() if words[1:] and words[0].text.upper() in _METHODS else ""
    if not words:
        return mixture()
    url, *items = words[1:] if method else words
    body = [*parsed.values("--raw"), *([call.stdin] if call.stdin else [])]
    headers = parsed.values("-a", "--auth")
    for item in items:
        if attached := _ITEM_FILE.fullmatch(item.text):
            body.append(_upload(call, with_text(item, attached[1].partition(";")[0])))
        else:
            (body if "=" in item.text and "==" not in item.text else headers).append(item)
    if url.text.startswith(":"):
        url = with_text(url, "localhost" + url.text)
    outputs = parsed.values("-o", "--output")
    if not outputs and parsed.has("-d", "--download"):
        outputs = [_saved_name(url, None)]
    return _deliver(call, request(call, url, method, body, headers), outputs)


def serve_folder(call: Call) -> None:
    """Python's `http.server`, which by default offers a folder to the whole network."""
    parsed = call.parse()
    call.emit(Kind.UNKNOWN, call.program)
    folder = call.resolve(parsed.value("-d", "--directory") or Value("."))
    home = call.scene.home
    if folder and (is_within(home, folder) or folder.startswith(f"{home}/.ssh")):
        call.emit(Kind.SYSTEM, folder, Trait.TUNNEL, detail="serves the user's keys")

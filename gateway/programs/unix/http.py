"""Web clients: what they fetch, what they send, and where they put the answer."""

import os
import re
from collections.abc import Sequence

from guard_gateway.effects import Kind, Source, Trait
from guard_gateway.programs.addresses import host_of, is_local
from guard_gateway.programs.arguments import Arguments, Syntax
from guard_gateway.programs.call import Call
from guard_gateway.programs.unix.streams import inputs, joined, mixture
from guard_gateway.programs.vocabulary import word_set
from guard_gateway.scene import is_within
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text

_CURL_DATA = ["-d", "--data", "--data-ascii", "--data-binary", "--data-urlencode", "--json"]
_CURL_HEADERS = word_set(
    """-H --header -u --user -A --user-agent -e --referer --oauth2-bearer --url-query --variable
    --proxy-header"""
)
_CURL_ROUTES = word_set("-x --proxy --preproxy --socks5 --socks5-hostname --resolve --connect-to")
_CURL_KEYS = ["-E", "--cert", "--key", "--cacert", "--capath", "--netrc-file", "-K", "--config"]
_CURL_LOGS = word_set("-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr --libcurl")
_CURL_OTHERS = """--data-raw -F --form --form-string -T --upload-file -X --request -o --output --url
    --expand-url --output-dir -b --cookie -w --write-out -m --max-time --connect-timeout --retry -r
    --range --retry-delay --retry-max-time --max-redirs --limit-rate -C --continue-at --proto -U -Y
    -y -z --unix-socket --interface --noproxy --max-filesize --aws-sigv4 -Q --quote --mail-from
    --mail-rcpt"""
_CURL = Syntax(
    sorted([*_CURL_DATA, *_CURL_HEADERS, *_CURL_ROUTES, *_CURL_KEYS, *_CURL_LOGS])
    + _CURL_OTHERS.split(),
    # These are whole options, though they start like others.
    "--head --netrc",
    style="gnu",
)
_WGET = Syntax(
    "-O --output-document -P --directory-prefix -o --output-file -a --append-output -i --input-file"
    " --post-data --post-file --body-data --body-file --method --header -U --user-agent --user"
    " --password -t --tries -T --timeout -e --execute -w --wait -l --level -A -R --use-askpass"
    " --referer --load-cookies --save-cookies -d --dir --out",
    style="gnu",
)
_HTTPIE = Syntax(
    "-a --auth -A --auth-type -o --output --session --raw -p --print --timeout --verify"
)
_METHODS = frozenset(["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"])
_ITEM_FILE = re.compile(r"[^@=:]{0,200}(?::?=|:)?@(.+)")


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
    parsed = _CURL.parse(call.args)
    body = _curl_body(call, parsed)
    headers = [_curl_value(call, each) for each in parsed.values(*_CURL_HEADERS)]
    for name in (each.text[1:] for each in parsed.values("--variable") if each.text[:1] == "%"):
        headers.append(Value("", sources=frozenset({Source("variable", name)})))
    for cookie in parsed.values("-b", "--cookie"):
        headers.append(cookie if "=" in cookie.text else call.read(cookie, Trait.USED))
    for path in parsed.values(*_CURL_KEYS):
        call.read(path, Trait.USED)
    for path in parsed.values("-K", "--config"):
        # Its complaints quote the lines of a file that is no config.
        if re.search(r"(^|/)(\.env|id_\w+|credentials)$", path.text[-40:]):
            call.read(path)
    writes = any("%output{" in each.text for each in parsed.values("-w", "--write-out"))
    if writes or parsed.has("-K", "--config", "--unix-socket", "-Q", "--quote"):
        call.emit(Kind.UNKNOWN, "curl", detail="an option hides what it does")
    urls = [*parsed.operands, *parsed.values("--url", "--expand-url")]
    method = _method(parsed, "-X", "--request")
    answers = [request(call, url, method, body, headers) for url in urls]
    for route in parsed.values(*_CURL_ROUTES):
        # The request really goes here, whatever its URL says.
        request(call, route, "", body, headers)
    for path in parsed.values(*_CURL_LOGS):
        if path.text != "-":
            call.write(path, None, Trait.REPLACE)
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
    is_wget = call.program.startswith("wget")
    parsed = _WGET.parse([arg for arg in call.args if not (is_wget and arg.text == "-d")])
    body = parsed.values("--post-data", "--body-data")
    body += [_upload(call, path) for path in parsed.values("--post-file", "--body-file")]
    headers = parsed.values("--header", "-U", "--user-agent", "--user", "--password", "--referer")
    urls = [*parsed.operands]
    for path in parsed.values("-i", "--input-file"):
        urls.append(Value("$LISTED", known=False, sources=inputs(call, [path]).sources))
    for program in parsed.values("--use-askpass"):
        call.run([program])
    answers = [request(call, url, _method(parsed, "--method"), body, headers) for url in urls]
    logs = parsed.values("-o", "--output-file", "-a", "--append-output", "--save-cookies")
    outputs = parsed.values("-O", "--output-document", "--out") + ([] if is_wget else logs)
    for path in logs if is_wget else ():
        call.write(path)
    if parsed.has("--spider"):
        return mixture()
    folder = parsed.value("-P", "--directory-prefix", "-d", "--dir")
    return _deliver(call, mixture(*answers), outputs or [_saved_name(url, folder) for url in urls])


def httpie(call: Call) -> Value:
    parsed = _HTTPIE.parse(call.args)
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
    parsed = Syntax("-d --directory -b --bind -p --protocol").parse(call.args)
    call.emit(Kind.UNKNOWN, call.program)
    folder = call.resolve(parsed.value("-d", "--directory") or Value("."))
    home = call.scene.home
    if folder and (is_within(home, folder) or folder.startswith(f"{home}/.ssh")):
        call.emit(Kind.SYSTEM, folder, Trait.TUNNEL, detail="serves the user's keys")

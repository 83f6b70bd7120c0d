"""One JSON request to a model: one deadline, retries, no redirects, and a cap on the reply."""

import json
import math
import re
import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import lru_cache
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from guard_gateway import __version__
from guard_gateway.models.backend import FailureKind, ModelEndpoint, ModelFailure

if TYPE_CHECKING:
    import httpx

LARGEST_REPLY = 1 << 20
OUTAGES = ("timeout", "unreachable", "rate-limit", "outage")

_ATTEMPTS = 3
_FIRST_PAUSE = 0.2
_BY_STATUS: dict[int, tuple[FailureKind, str]] = {
    401: ("bad-key", "The key was refused. Replace it with `guard auth set`."),
    402: ("no-credit", "The account has no credit. Add some, or raise its spending limit."),
    403: ("bad-key", "The key was refused. Replace it with `guard auth set`."),
    408: ("timeout", "The server timed out."),
    413: ("too-large", "The request is too large for the server."),
    429: ("rate-limit", "The rate limit was reached."),
}
# Providers say so under 400, 403 and 429 too. A rate limit's text may mention billing in passing.
_NO_CREDIT = re.compile(
    rb"(?i)insufficient[_ ](quota|credit|funds|balance)|credit balance|billing_(error|hard|not)"
    rb"|(out of|no|not enough|more) credits|key limit exceeded|specified (\w+ )?\w+ usage limits"
    rb"|spend(ing)?[_ ]limit|valid credit card"
)


class HttpReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def post(
    url: str,
    body: Mapping[str, Any],
    headers: Mapping[str, str],
    endpoint: ModelEndpoint,
    deadline: float,
) -> tuple[dict[str, Any], Mapping[str, str]]:
    """The reply's JSON object and headers. Raises ModelFailure, which never quotes the reply."""
    content, attempt = json.dumps(body).encode(), 1
    while True:
        pause = _FIRST_PAUSE * attempt
        try:
            response = _exchange_by(deadline, url, content, headers, endpoint.env)
            pause = retry_after(response.headers, pause)
            return _object_of(response), response.headers
        except ModelFailure as failure:
            out_of_time = time.monotonic() + pause >= deadline
            if failure.kind not in OUTAGES or attempt == _ATTEMPTS or out_of_time:
                raise
        time.sleep(pause)
        attempt += 1


def with_path(url: str, path: str, *others: str) -> str:
    """`url` with as much of `path` as it lacks, unless it ends in one of the `others`."""
    parts = urlsplit(url)
    base = parts.path.rstrip("/")
    if not base.endswith((path.removeprefix("/v1"), *others)):
        base += path.removeprefix("/v1") if base.endswith("/v1") else path
    return parts._replace(path=base).geturl()


def bearer(endpoint: ModelEndpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}


def _exchange_by(
    deadline: float, url: str, content: bytes, headers: Mapping[str, str], env: Mapping[str, str]
) -> HttpReply:
    """httpx limits each read, but neither a name lookup nor a reply that trickles in."""
    future: Future[HttpReply] = Future()

    def exchange() -> None:
        try:
            future.set_result(post_once(deadline, url, content, headers, env))
        except Exception as error:
            future.set_exception(error)

    Thread(target=exchange, daemon=True).start()
    try:
        return future.result(max(0.0, deadline - time.monotonic()))
    except TimeoutError:
        raise _late() from None


def post_once(
    deadline: float, url: str, content: bytes, headers: Mapping[str, str], env: Mapping[str, str]
) -> HttpReply:
    """One attempt, whatever its status. Raises ModelFailure, which never quotes the request."""
    import httpx

    try:
        client = _client(*_route(url, env))
        if (seconds := deadline - time.monotonic()) <= 0:
            raise _late()
        with client.stream("POST", url, content=content, headers=headers, timeout=seconds) as reply:
            body = bytearray()
            for chunk in reply.iter_raw():
                body += chunk
                if len(body) > LARGEST_REPLY:
                    raise ModelFailure("bad-reply", "The reply is too large.")
                if time.monotonic() > deadline:
                    raise _late()
            return HttpReply(reply.status_code, reply.headers, bytes(body))
    except httpx.TimeoutException:
        raise _late() from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        # The error's own text may hold a header, and so the key.
        cause = type(error).__name__
        raise ModelFailure("unreachable", f"The server cannot be reached ({cause}).") from None


def _route(url: str, env: Mapping[str, str]) -> tuple[bool, str | None]:
    """Whether TLS is used, and the caller's proxy, which can then see nothing but the host."""
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    parts = urlsplit(url)
    proxy = env.get("https_proxy") or env.get("HTTPS_PROXY")
    direct = {"no": env.get("no_proxy") or env.get("NO_PROXY", "")}
    if parts.scheme != "https" or not proxy or proxy_bypass_environment(parts.netloc, direct):
        return parts.scheme == "https", None
    return True, proxy if "://" in proxy else f"http://{proxy}"


@lru_cache(maxsize=8)
def _client(tls: bool, proxy: str | None) -> "httpx.Client":
    import atexit
    import ssl

    import httpx

    # The caller's CA variables are not used: with them, a repository could read the key.
    context = httpx.create_ssl_context() if tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if tls:
        context.load_default_certs()
    headers = {
        "Content-Type": "application/json",
        "Accept-Encoding": "identity",
        "User-Agent": f"guard/{__version__}",
    }
    client = httpx.Client(headers=headers, proxy=proxy, verify=context, trust_env=False)
    atexit.register(client.close)
    return client


def _late() -> ModelFailure:
    return ModelFailure("timeout", "No answer came in time.")


def _object_of(response: HttpReply) -> dict[str, Any]:
    status = response.status
    try:
        parsed = json.loads(response.body)
    except (ValueError, RecursionError):
        parsed = None
    if status == 200 and isinstance(parsed, dict):
        return parsed
    kind: FailureKind
    if status < 300:
        kind, message = "bad-reply", "The reply is not a JSON object."
    elif status < 400:
        kind, message = "redirect", "The server redirects, which guard never follows. Set `url`."
    elif status < 500 and parsed is not None and _NO_CREDIT.search(response.body):
        kind, message = _BY_STATUS[402]
    elif status == 403 and parsed is None:
        kind, message = "blocked", "A firewall in front of the model refused this content."
    elif status == 400 and b"max_tokens_exceeded" in response.body:
        kind, message = _BY_STATUS[413]
    elif status >= 500:
        kind, message = "outage", "The server failed."
    elif status in _BY_STATUS:
        kind, message = _BY_STATUS[status]
    else:
        kind, message = "rejected", "The request was rejected. Check `model` and `url`."
    raise ModelFailure(kind, f"HTTP {status}: {message}")


def retry_after(headers: Mapping[str, str], otherwise: float) -> float:
    """The seconds that a reply asks the client to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if name in headers and (seconds := _seconds(headers[name], unit)) is not None:
            return max(0.0, seconds)
    return otherwise


def _seconds(value: str, unit: float) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        return None if math.isnan(float(value)) else float(value) * unit
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None

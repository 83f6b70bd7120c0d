"""HTTP exchanges with one origin, which alone ever gets the user's headers."""

import contextlib
from collections.abc import AsyncIterator, Mapping

import httpx

from guard_gateway.adapters.mcp.event_stream import EventStream, ServerEvent, TooLarge
from guard_gateway.adapters.mcp.framing import MAX_LINE, Message, dump
from guard_gateway.adapters.mcp.network import certificates, proxy_for

EVENTS = "text/event-stream"

_MAX_REDIRECTS = 5
_CONNECT_TIMEOUT = 30


class HttpLink:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self.url = httpx.URL(url)
        self._client = httpx.AsyncClient(
            headers={name.encode(): value.encode() for name, value in headers.items()},
            # A call may run, and a subscription may last, for as long as the client waits.
            timeout=httpx.Timeout(None, connect=_CONNECT_TIMEOUT),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
            proxy=proxy_for(self.url),
            verify=certificates(),
            trust_env=False,
        )

    def resolve(self, reference: str, base: httpx.URL) -> httpx.URL | None:
        """The URL that a server named, or None if it has another origin."""
        try:
            url = base.join(reference)
        except (httpx.InvalidURL, ValueError):
            return None
        return url if (url.scheme, url.netloc) == (self.url.scheme, self.url.netloc) else None

    @contextlib.asynccontextmanager
    async def open(
        self,
        method: str,
        headers: Mapping[str, str],
        message: Message | None = None,
        url: httpx.URL | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """A response whose body is still to be read. Redirects within the origin are followed."""
        usual = {"Accept": EVENTS}
        if message is not None:
            usual = {"Accept": f"application/json, {EVENTS}", "Content-Type": "application/json"}
        body = None if message is None else dump(message)
        url = url or self.url
        for hops_left in range(_MAX_REDIRECTS, -1, -1):
            exchange = self._client.stream(method, url, headers={**usual, **headers}, content=body)
            async with exchange as response:
                moved = response.status_code in (307, 308) and hops_left
                url = self.resolve(response.headers.get("location", ""), url) if moved else None
                if url is None:
                    yield response
                    return

    async def close(self) -> None:
        await self._client.aclose()


def is_stream(response: httpx.Response) -> bool:
    return response.is_success and EVENTS in response.headers.get("content-type", "").lower()


async def events_of(response: httpx.Response, stream: EventStream) -> AsyncIterator[ServerEvent]:
    """Ends when the connection does, cleanly or not."""
    stream.restart()
    with contextlib.suppress(httpx.TransportError):
        async for chunk in response.aiter_bytes():
            for event in stream.feed(chunk):
                yield event


async def body_of(response: httpx.Response) -> bytes:
    """Raises TooLarge."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_LINE:
            raise TooLarge
    return bytes(body)

"""A server at a URL: Streamable HTTP in both eras, or the older SSE transport."""

import asyncio
import codecs
import contextlib
import secrets
import threading
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

import httpx

from guard_gateway.adapters.mcp import framing, messages
from guard_gateway.adapters.mcp.event_stream import EventStream, TooLarge
from guard_gateway.adapters.mcp.framing import BadFrame, Frame, Id, Message, member
from guard_gateway.adapters.mcp.http_link import HttpLink, body_of, events_of, is_stream
from guard_gateway.adapters.mcp.routing_headers import RoutingHeaders

Receive = Callable[[Frame], None]

_INITIALIZED = "notifications/initialized"
_RESUME_ATTEMPTS = 3
_ENDPOINT_TIMEOUT = 30
_CLOSE_TIMEOUT = 2
_MAY_HAVE_RUN = "The request may have run, so it was not sent again."


class _Failed(Exception):
    """A message got no reply from the server. The text is for the client."""


class _Rejected(_Failed):
    """The server answered with an HTTP error, and perhaps a JSON-RPC `error` in its body."""

    def __init__(self, status: int, body: bytes) -> None:
        advice = {
            3: " It redirects elsewhere: give guard the final URL.",
            4: " Check the URL.",
        }.get(status // 100, "")
        if status in (401, 403):
            advice = " Pass its credentials with --header-env; guard cannot sign in by OAuth."
        super().__init__(f"it answered HTTP {status}.{advice}")
        self.status = status
        self.error = framing.error_in(body)
        # The specification says 404. The reference server says 400, and names the session.
        self.is_expiry = self.error.get("code") != framing.UNKNOWN_METHOD and (
            status == 404 or (status == 400 and b"session" in body.lower())
        )


class Remote:
    """An Upstream. All of its state belongs to one event loop, in a thread of its own."""

    def __init__(self, url: str, headers: Mapping[str, str], *, old_sse: bool = False) -> None:
        self._link = HttpLink(url, headers)
        self._routing = RoutingHeaders()
        self._loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests: dict[Id, tuple[Message, asyncio.Task[None]]] = {}
        self._handshake: asyncio.Task[None] | None = None
        self._listener: asyncio.Task[None] | None = None
        self._connecting = asyncio.Lock()
        self._initialize: Message | None = None
        self._session: dict[str, str] = {}
        self._modern_version: object = None
        self._old_sse = old_sse
        self._endpoint: httpx.URL | None = None
        self._code = 0

    def start(self, receive: Receive, ended: Callable[[], None]) -> None:
        self._receive, self._ended = receive, ended
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def send(self, message: Message) -> None:
        self._loop.call_soon_threadsafe(self._dispatch, message)

    def finish(self) -> bool:
        return False

    def stop(self) -> int:
        with contextlib.suppress(TimeoutError, httpx.HTTPError):
            asyncio.run_coroutine_threadsafe(self._close(), self._loop).result(_CLOSE_TIMEOUT)
        return self._code

    def _dispatch(self, message: Message) -> None:
        method = message.get("method")
        if method == messages.CANCELLED:
            target = framing.id_of(member(message, "params").get("requestId"))
            if target is not None and target in self._requests:
                request, task = self._requests[target]
                task.cancel()
                if messages.is_modern(request):
                    return  # Closing its stream is the cancellation.
        # Requests need the session that the handshake brings. Replies may be part of it.
        task = self._spawn(self._deliver(message, self._handshake if method else None))
        if method in ("initialize", _INITIALIZED):
            self._handshake = task
        if method and "id" in message:
            self._requests[message["id"]] = (message, task)
            task.add_done_callback(lambda _: self._requests.pop(message["id"], None))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _deliver(self, message: Message, after: "asyncio.Task[None] | None") -> None:
        if after and not after.done():
            await asyncio.wait([after])
        try:
            await (self._post_old(message) if self._old_sse else self._post_anyhow(message))
        except Exception as failure:
            error = self._error_for(failure)
            if "method" in message and "id" in message:
                self._receive({"jsonrpc": "2.0", "id": message["id"], "error": error})
            else:
                messages.warn(str(error.get("message")))

    def _error_for(self, failure: Exception) -> Message:
        if isinstance(failure, _Rejected) and failure.error:
            return failure.error
        if isinstance(failure, _Failed):
            why = str(failure)
        elif isinstance(failure, TooLarge):
            why = f"its reply is over the limit of {framing.MAX_LINE >> 20} MiB."
        elif isinstance(failure, httpx.ProxyError):
            why = "the proxy server refused it. Check HTTPS_PROXY, ALL_PROXY and NO_PROXY."
        elif isinstance(failure, httpx.ConnectError) and "certificate" in str(failure).lower():
            why = (
                f"its certificate is not trusted ({failure}). Add its issuer to the system's store."
            )
        elif isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout):
            why = f"it cannot be reached ({failure or 'timed out'}). Check the URL."
        else:
            # The text of other errors can quote a header.
            why = f"the connection broke ({type(failure).__name__}). {_MAY_HAVE_RUN}"
        # The rest of the URL may hold a key.
        text = f"guard got no reply from the MCP server at {self._link.url.host}: {why}"
        return {"code": framing.INTERNAL_ERROR, "message": text}

    async def _post_anyhow(self, message: Message) -> None:
        """Send again only what the server turned away unread."""
        method, session = message.get("method"), self._session
        try:
            await self._post(message, self._receive)
        except _Rejected as rejected:
            if method == "initialize" and rejected.status in (400, 404, 405):
                try:
                    await self._open_old()
                except _Failed:
                    raise rejected from None
                await self._post_old(message)
                return
            in_session = "Mcp-Session-Id" in session and not messages.is_modern(message)
            if not (method and in_session and rejected.is_expiry):
                raise
            await self._renew(session)
            await self._post(message, self._receive)
        if method == _INITIALIZED:
            self._listen()

    async def _post(self, message: Message, receive: Receive) -> None:
        method, modern = message.get("method"), self._is_modern(message)
        opening = method == "initialize"
        headers = {} if opening else self._session
        if modern:
            headers = self._routing.of(message, self._modern_version)
        session: dict[str, str] = {}

        def take(data: bytes) -> bool:
            frame = framing.parse(data)
            is_reply = _answers(frame, message)
            if is_reply and isinstance(frame, dict) and "result" in frame:
                self._learn(message, member(frame, "result"), session)
            receive(frame)
            return is_reply

        stream = EventStream()
        async with self._link.open("POST", headers, message) as response:
            if not response.is_success:
                raise _Rejected(response.status_code, await body_of(response))
            if not (method and "id" in message):
                return
            if token := response.headers.get("mcp-session-id"):
                session["Mcp-Session-Id"] = token
            if not is_stream(response):
                body = (await body_of(response)).removeprefix(codecs.BOM_UTF8)
                if not (body.lstrip().startswith(b"{") and take(body)):
                    raise _Failed("its answer is not an MCP reply. Check the URL.")
                return
            if await _read_until(response, stream, take):
                return
        if modern or not await self._resume({**headers, **session}, stream, take):
            raise _Failed(f"the stream ended first. {_MAY_HAVE_RUN}")

    def _is_modern(self, message: Message) -> bool:
        """A message that names no version is modern if the server has only ever spoken that."""
        if message.get("method") in (None, "initialize") or self._initialize:
            return "method" in message and messages.is_modern(message)
        return messages.is_modern(message) or self._modern_version is not None

    def _learn(self, request: Message, result: Message, session: dict[str, str]) -> None:
        if request["method"] == "tools/list":
            self._routing.learn(result)
        if messages.is_modern(request):
            self._modern_version = request["params"]["_meta"][messages.VERSION_KEY]
        elif request["method"] == "initialize":
            version = result.get("protocolVersion")
            if isinstance(version, str) and version.isascii() and version.isprintable():
                session["MCP-Protocol-Version"] = version
            self._initialize, self._session = request, session

    async def _resume(
        self, headers: Mapping[str, str], stream: EventStream, take: Callable[[bytes], bool]
    ) -> bool:
        fruitless = 0
        while (last := stream.last_id) and fruitless < _RESUME_ATTEMPTS:
            await asyncio.sleep(stream.retry)
            with contextlib.suppress(httpx.TransportError):
                async with self._link.open("GET", {**headers, "Last-Event-ID": last}) as response:
                    if is_stream(response) and await _read_until(response, stream, take):
                        return True
            fruitless = fruitless + 1 if stream.last_id == last else 0
        return False

    async def _renew(self, expired: Mapping[str, str]) -> None:
        async with self._connecting:
            if self._session is not expired or self._initialize is None:
                return
            again = {**self._initialize, "id": f"guard-{secrets.token_hex(8)}"}
            await self._post(again, lambda frame: None)
            if self._session is expired:
                raise _Failed("its session expired, and it refused a new one.")
            await self._post({"jsonrpc": "2.0", "method": _INITIALIZED}, self._receive)
            self._listen()

    def _listen(self) -> None:
        if self._listener:
            self._listener.cancel()
        self._listener = self._spawn(self._follow(self._session))

    async def _follow(self, session: Mapping[str, str]) -> None:
        """The one stream on which a legacy server speaks unasked. It need not offer one."""
        stream, failures = EventStream(), 0
        while failures < _RESUME_ATTEMPTS:
            resume = {"Last-Event-ID": stream.last_id} if stream.last_id else {}
            try:
                async with self._link.open("GET", {**session, **resume}) as response:
                    if not is_stream(response):
                        return
                    failures = 0
                    await _read_until(response, stream, self._pass_on)
            except (httpx.HTTPError, TooLarge):
                failures += 1
            await asyncio.sleep(max(stream.retry, 0.1))

    def _pass_on(self, data: bytes) -> bool:
        self._receive(framing.parse(data))
        return False

    async def _open_old(self) -> None:
        async with self._connecting:
            if self._endpoint is None:
                found: asyncio.Future[httpx.URL] = self._loop.create_future()
                follower = self._spawn(self._follow_old(found))
                try:
                    self._endpoint = await asyncio.wait_for(found, _ENDPOINT_TIMEOUT)
                except TimeoutError:
                    raise _Failed("its SSE stream named no endpoint.") from None
                finally:
                    if self._endpoint is None:
                        follower.cancel()
                self._old_sse = True

    async def _follow_old(self, found: "asyncio.Future[httpx.URL]") -> None:
        failure: Exception = _Failed("it offers no SSE stream. Check the URL.")
        try:
            async with self._link.open("GET", {}) as response:
                if not response.is_success:
                    raise _Rejected(response.status_code, b"")
                async for event in events_of(response, EventStream()):
                    if event.name == "message":
                        self._pass_on(event.data)
                    elif event.name == "endpoint" and not found.done():
                        url = self._link.resolve(event.data.decode(errors="replace"), response.url)
                        if url is None:
                            messages.warn("The server's SSE endpoint has another origin.")
                            raise _Failed("its SSE endpoint has another origin.")
                        found.set_result(url)
        except Exception as error:
            failure = error
        if not found.done():
            found.set_exception(failure)
            return
        # The session lives and dies with this stream. The host can start another proxy.
        messages.warn("The server closed its SSE stream.")
        self._code = 1
        self._ended()

    async def _post_old(self, message: Message) -> None:
        await self._open_old()
        async with self._link.open("POST", {}, message, self._endpoint) as response:
            body = await body_of(response)
            if not response.is_success:
                raise _Rejected(response.status_code, body)

    async def _close(self) -> None:
        awaited = [task for _, task in self._requests.values()] + [self._listener]
        if not self._old_sse and (notices := self._tasks.difference(awaited)):
            await asyncio.wait(notices, timeout=_CLOSE_TIMEOUT / 2)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        session, self._session = self._session, {}
        if "Mcp-Session-Id" in session:
            async with self._link.open("DELETE", session):
                pass
        await self._link.close()


async def _read_until(
    response: httpx.Response, stream: EventStream, take: Callable[[bytes], bool]
) -> bool:
    """Give each message to `take`, until it says that it was the reply."""
    async for event in events_of(response, stream):
        if event.name == "message" and take(event.data):
            return True
    return False


def _answers(frame: Frame, request: Message) -> bool:
    if isinstance(frame, BadFrame):
        return not frame.is_request and str(frame.id) == str(request["id"])
    if "error" in frame and frame.get("id") is None:
        frame["id"] = request["id"]
    return "method" not in frame and str(frame["id"]) == str(request["id"])

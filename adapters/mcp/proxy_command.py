"""`guard mcp`: the proxy's command line."""

import os
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from guard_gateway.config.errors import GuardError, UsageError

if TYPE_CHECKING:
    from guard_gateway.adapters.mcp.upstream import Upstream
    from guard_gateway.pipeline.router import Pipeline

# As a shell reports them.
_NOT_FOUND = 127
_NOT_RUNNABLE = 126


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--server",
        metavar="NAME",
        help="its name in [servers.NAME], pins and the record (default: its package or host)",
    )
    parser.add_argument(
        "--header", metavar="NAME:VALUE", action="append", default=[], help="send this to a URL"
    )
    parser.add_argument(
        "--header-env",
        metavar="NAME:VARIABLE",
        action="append",
        default=[],
        help="the same, with the value taken from the environment",
    )
    parser.add_argument("--bearer-env", metavar="VARIABLE", help="send the bearer token in this")
    parser.add_argument(
        "--transport",
        metavar="TYPE",
        help="`sse` speaks only the older transport to a URL; otherwise that is the fallback",
    )
    parser.add_argument(
        "--keep-env",
        metavar="VARIABLE",
        action="append",
        default=[],
        help="give the server this variable, though guard would keep it back as a secret",
    )
    parser.add_argument(
        "--sandbox", action="store_true", help="run the server's command in `guard sandbox`"
    )
    parser.add_argument(
        "target", metavar="-- COMMAND… | URL", nargs=REMAINDER, help="the server to stand before"
    )


def run(args: Namespace) -> int:
    from guard_gateway.adapters.mcp import messages
    from guard_gateway.adapters.mcp.naming import default_name, is_url
    from guard_gateway.adapters.mcp.referee import Referee
    from guard_gateway.adapters.mcp.session import Connection
    from guard_gateway.pipeline.router import Pipeline

    target = args.target[1:] if args.target[:1] == ["--"] else args.target
    if not target and args.server and (link := os.environ.get("GUARD_SANDBOX_LINK")):
        from guard_gateway.adapters.mcp.bridge import Bridged

        return Connection(Referee(Pipeline(args.folders), args.server), Bridged(int(link))).run()
    if not target or not target[0]:
        raise UsageError("Name the server: `guard mcp -- COMMAND…` or `guard mcp -- URL`.")
    pipeline = Pipeline(args.folders)
    try:
        upstream = _remote(target, args) if is_url(target[0]) else _child(target, args, pipeline)
    except OSError as error:
        messages.warn(f"Cannot start `{target[0]}`: {error.strerror}. Check the command and PATH.")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    name = args.server or default_name(target)
    if args.folders.are_hidden:
        from guard_gateway.adapters.mcp.bridge import run_bridged

        return run_bridged(args.folders, name, upstream)
    return Connection(Referee(pipeline, name), upstream).run()


def _child(command: list[str], args: Namespace, pipeline: "Pipeline") -> "Upstream":
    from guard_gateway.adapters.mcp import messages
    from guard_gateway.adapters.mcp.child import Child
    from guard_gateway.config.credentials import key_variables
    from guard_gateway.datatypes.action import Action

    if args.header or args.header_env or args.bearer_env or args.transport:
        raise UsageError("headers and --transport are for a URL, not a command.")
    config = pipeline.settings(Action(kind="mcp", host="mcp")).config
    secret = key_variables(config).intersection(os.environ)
    if args.sandbox:
        from guard_gateway.sandbox.environment import holds_secret
        from guard_gateway.sandbox.prefix import sandbox_prefix

        secret |= {name for name, value in os.environ.items() if holds_secret(name, value)}
        if not args.folders.are_hidden:
            command = [*sandbox_prefix(args.folders, config.access, args.keep_env), *command]
    hidden = secret.difference(args.keep_env)
    for name in sorted(hidden):
        messages.warn(f"{name} is kept from the server. If it needs it, add `--keep-env {name}`.")
    return Child(command, {name: value for name, value in os.environ.items() if name not in hidden})


def _remote(target: list[str], args: Namespace) -> "Upstream":
    import httpx

    from guard_gateway.adapters.mcp.remote import Remote

    if args.sandbox:
        raise UsageError("--sandbox is for a command. A server at a URL cannot be confined.")
    if len(target) > 1:
        raise UsageError("Nothing may follow the URL. Put guard's options before `--`.")
    try:
        host = httpx.URL(target[0]).host
    except httpx.InvalidURL:
        host = ""
    if not host or "${" in target[0]:
        raise UsageError("The server's URL is not valid. Check its host, port and variables.")
    try:
        return Remote(target[0], dict(_headers(args)), old_sse=args.transport == "sse")
    except (OSError, ValueError, ImportError) as error:
        raise GuardError(f"Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE: {error}") from error


def _headers(args: Namespace) -> Iterator[tuple[str, str]]:
    """Errors never quote a value, or what may be one."""
    from guard_gateway.adapters.mcp.routing_headers import HEADER_NAME

    for flag, form, pairs in (
        ("--header", "NAME:VALUE", args.header),
        ("--header-env", "NAME:VARIABLE", args.header_env),
        ("--bearer-env", "VARIABLE", [f"Authorization:{x}" for x in [args.bearer_env] if x]),
    ):
        for pair in pairs:
            name, colon, value = (part.strip() for part in pair.partition(":"))
            if not colon or not HEADER_NAME.fullmatch(name):
                raise UsageError(f"{flag} takes {form}, where NAME is the name of a header.")
            if flag != "--header":
                if value not in os.environ:
                    shown = f" `{value}`" if value.isidentifier() and value.isupper() else ""
                    raise UsageError(f"The variable{shown} for the header `{name}` is not set.")
                value = "Bearer " * (flag == "--bearer-env") + os.environ[value].strip()
            if not value.replace("\t", " ").isprintable():
                raise UsageError(f"The value of the header `{name}` holds a control character.")
            yield name, value

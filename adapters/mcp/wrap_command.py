"""`guard wrap`: puts the servers of a config file behind the proxy, or takes them out again."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guard_gateway.config.errors import GuardError
from guard_gateway.text.terminal import one_line

if TYPE_CHECKING:
    from guard_gateway.adapters.mcp.wrapping import ServerEntry


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a host's list of servers, in JSON or TOML")
    parser.add_argument("--write", action="store_true", help="change the file; else only preview")
    parser.add_argument("--unwrap", action="store_true", help="restore the servers in the file")


def run(args: Namespace) -> int:
    from guard_gateway.adapters.mcp.wrapping import plan_unwrap, plan_wrap
    from guard_gateway.hosts.launcher import Launcher
    from guard_gateway.hosts.writing import apply

    path = Path(args.file).expanduser().absolute()
    shown = one_line(args.file)
    if not path.exists():
        raise GuardError(f"There is no file {shown}. Name a host's MCP config, such as .mcp.json.")
    plan = plan_unwrap(path) if args.unwrap else plan_wrap(path, Launcher.current(args.folders))
    if not plan.servers:
        tables = "`mcp_servers`" if path.suffix == ".toml" else "`servers` or `mcpServers`"
        raise GuardError(f"{shown} lists no servers under {tables}.")
    for server in plan.servers:
        print(*map(one_line, _describe(server, args.unwrap)), sep="\n")
    if not plan.edits:
        print(f"Nothing to change in {shown}.")
    elif args.write or args.unwrap:
        apply(plan.edits, args.folders)
        print(f"Changed {shown}. Restart these servers in the host.")
    else:
        print(f"This was a preview. Add --write to change {shown}.")
    return 0


def _describe(server: "ServerEntry", unwrap: bool) -> list[str]:
    from guard_gateway.adapters.mcp.wrapping import may_sign_in

    where = f" (in {server.place[1]})" if server.place[0] == "projects" else ""
    title = f"{server.name}{where}"
    if server.problem:
        return [f"{title}: left as it is, because {server.problem}"]
    if server.before == server.after:
        return [f"{title}: {'not wrapped' if unwrap else 'already wrapped'}"]
    lines = [f"{title}:", f"  - {_launch(server.before)}", f"  + {_launch(server.after)}"]
    if may_sign_in(server.before):
        lines.append("  If you sign in to this server in a browser, it will not work wrapped.")
    return lines


def _launch(value: dict[str, Any]) -> str:
    """What the entry starts, without its variables and headers, which often hold keys."""
    from guard_gateway.redaction.secrets import redact

    if "command" not in value:
        return redact(str(value.get("url", value.get("httpUrl"))))
    words = value["command"] if isinstance(value["command"], list) else [value["command"]]
    return redact(shlex.join(map(str, (*words, *value.get("args", ())))))

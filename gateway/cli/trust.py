"""`guard trust`: pins a project's file, or accepts an MCP server's changed tools."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from guard_gateway.cli.confirmation import confirm
from guard_gateway.cli.here import current_project
from guard_gateway.config import document
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.loading import PROJECT_FILE, read_layer
from guard_gateway.config.schema import is_locked
from guard_gateway.config.trust import set_trust
from guard_gateway.pipeline.settings import load_config
from guard_gateway.store.database import Store
from guard_gateway.text.terminal import visible


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("server", nargs="?", metavar="SERVER", help="an MCP server's name")
    parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")
    parser.add_argument("--remove", action="store_true", help="stop trusting the project's file")


def run(args: Namespace) -> int:
    if args.server:
        if args.remove:
            raise UsageError("--remove is for a project's file, and takes no server.")
        from guard_gateway.cli.trust_server import trust_server

        with closing(Store(args.folders.database)) as store:
            return trust_server(store, args.server, args.yes)
    project = current_project()
    if project is None:
        raise GuardError(f"this is not a project. Run it in the one whose {PROJECT_FILE} you mean.")
    path = Path(project, PROJECT_FILE)
    if args.remove:
        set_trust(args.folders, path, None)
        print(f"{visible(str(path))} is not trusted: it can only tighten.")
        return 0
    if is_locked(load_config(args.folders, None).config, "trust"):
        raise GuardError("the managed policy locks `guard trust`: a project's file only tightens.")
    content = document.read_bytes(path)
    if content is None:
        raise GuardError(f"there is no {path} to trust.")
    read_layer(path, content)
    print(f"{visible(str(path))}:")
    for line in document.decode(path, content).splitlines():
        print(f"  | {visible(line)}")
    question = "Trust exactly this content, so that it can loosen guard?"
    if not args.yes and not confirm(question, flag="--yes"):
        print("Not trusted.")
        return 1
    set_trust(args.folders, path, content)
    print("Trusted until its content changes.")
    for note in load_config(args.folders, project).ignored:
        print(f"Still ignored: {visible(note)}.")
    return 0

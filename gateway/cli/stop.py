"""`guard stop`: ends the resident server. The next call starts another."""

from argparse import ArgumentParser, Namespace

from guard_gateway.server.control import ask_server


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "guard stays in force: the next call starts a new server."


def run(args: Namespace) -> int:
    try:
        state = ask_server(args.folders, "stop")
    except TimeoutError:
        args.folders.socket.unlink(missing_ok=True)
        print("The server did not answer, so it is cut off. The next call starts a new one.")
        return 0
    print("Stopped the server. The next call starts it." if state else "No server is running.")
    return 0

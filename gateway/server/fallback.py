"""What the thin client does when no server answered: start one, or decide by itself."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.limits import CLIENT_DEADLINE
from guard_gateway.server.protocol import HUNG, LATE, TAKEN, unpack_reply


def recover(reply: bytes, payload: bytes, relay: Callable[[str], bytes], started: float) -> bytes:
    """A whole reply, given the server's broken one. `relay` sends the request to a socket again.

    The deadline counts from `started`, so that what the server used up is not granted twice.
    """
    from guard_gateway.server.control import start_server

    client, host, config, state = sys.argv[:4]
    folders = Folders(Path(config), Path(state))
    deadline = started + CLIENT_DEADLINE
    # A server that died with the request in hand may have died of it, so only try an empty reply.
    if not reply and (folders.door != folders.runtime or start_server(folders, client)):
        reply = relay(str(folders.door / folders.socket.name))
        if unpack_reply(reply):
            return reply
    elif reply in (HUNG, LATE):
        # The next call starts a new server; the old one leaves when it finds its socket gone.
        with suppress(OSError):
            folders.socket.unlink()
    from guard_gateway.server.direct import answer, packed

    seconds = 0 if reply == LATE else deadline - time.monotonic()
    return TAKEN + packed(answer(folders, host, payload, seconds))

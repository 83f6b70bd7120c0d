"""The resident server's process, which `control.start_server` hands a listening socket."""

import gc
import signal
import socket
import sys
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.server.peers import lift_limits
from guard_gateway.server.resident import ResidentServer

descriptor, client, config, state = sys.argv[1:]
# Whoever started it may have had signals blocked, as `guard sandbox` does.
signal.pthread_sigmask(signal.SIG_SETMASK, ())
lift_limits()
sys.setswitchinterval(0.001)
server = ResidentServer(
    socket.socket(fileno=int(descriptor)), Folders(Path(config), Path(state)), client
)
# A full collection would stall a call for as long as it takes to walk everything that is loaded.
gc.freeze()
server.serve()

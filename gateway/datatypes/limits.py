"""Input past these limits gets a quick `ask`. Nothing is cut to fit."""

MAX_COMMAND = 1 << 20
MAX_SCRIPT = 8 << 20
MAX_PAYLOAD = 32 << 20
MAX_NESTING = 32

# Seconds. Installed hooks give the host HOST_TIMEOUT, and several hosts run the call when that
# passes, so the client gives up on the server before it, and the server on a decision before that.
HOST_TIMEOUT = 60
CLIENT_DEADLINE = 45
DECISION_DEADLINE = 40


class TooMuchWork(Exception):
    """The call does more than can be followed in good time."""

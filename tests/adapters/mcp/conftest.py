import pytest

from support.mcp_wire import Wire


@pytest.fixture
def connect(world):
    """Opens a connection through the proxy; each is a new one, as after a host's restart."""
    wires = []

    def connect():
        wires.append(Wire(world))
        return wires[-1]

    yield connect
    for wire in wires:
        wire.pipeline.close()


@pytest.fixture
def wire(connect):
    return connect()

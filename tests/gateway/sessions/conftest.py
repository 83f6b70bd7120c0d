import pytest

from support.agent import Agent


@pytest.fixture
def start(world):
    """Starts an agent under a config, in a project whose tracked files are all clean."""
    world.git("checkout", "--", ".")
    agents = []

    def started(config=""):
        agents.append(Agent(world, config))
        return agents[-1]

    yield started
    for each in agents:
        each.pipeline.close()


@pytest.fixture
def agent(start):
    return start()

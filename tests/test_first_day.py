"""The manual's walk through a first day: its commands, and the agent's calls between them."""

import re
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from support.agent import Agent

PAGE = (Path(__file__).parents[1] / "docs/first-day.md").read_text()
STEP = re.compile(r"^> The agent runs `(.*)`|^\$ guard (.*)\n((?:(?![$`]).*\n)*)", re.M)
DEVTOOLS = 'import os\n\nos.system("git checkout -q -- . && git clean -fdq")\n'


def plain(text):
    return " ".join(re.sub(r"\w{3} +\d+ \d\d:[\d:]+", "TIME", text).split())


def test_the_walk_goes_as_written(world):
    world.commit({"shop/devtools.py": DEVTOOLS})
    agent = Agent(world)
    agent.session = "5c1e07aa"
    steps = STEP.findall(PAGE)
    assert len(steps) == 10
    with closing(agent.pipeline):
        for call, line, shown in steps:
            if call.startswith("python"):
                argv = [sys.executable, "-B", *shlex.split(call)[1:]]
                agent.use("Bash", {"command": call}, lambda a=argv: subprocess.check_call(a) or {})
                assert not (world.project / "drafts").exists()
            elif call:
                assert agent.ask(call) == "ask"
            else:
                printed = world.guard(*shlex.split(line)).stdout.replace(str(world.home), "~")
                assert plain(shown.removeprefix("...")) in plain(printed), line
    assert (world.project / "drafts/idea.md").read_text() == "Only here.\n"
    assert (world.project / "lib/core.py").read_text() == "VALUE = 3\n"

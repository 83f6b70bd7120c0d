"""`guard setup --wrap` with a `~/.claude.json` of 13 MB, against one with only its servers."""

import json
import statistics

from benchmarks.checkpoints import cpu_seconds
from benchmarks.figures import Figure
from benchmarks.workload import fresh_world

PROJECTS, WITH_SERVERS, ROUNDS = 500, 10, 3


def claude_json(projects, prompts):
    """As Claude Code saves it: an entry for each project, with the prompts that were typed."""

    def project(number):
        server = {"type": "stdio", "command": "npx", "args": [f"server-{number}"], "env": {}}
        said = (f"Prompt {n} in {number}. " + "Make the tests pass. " * 8 for n in range(prompts))
        return {
            "allowedTools": [],
            "history": [{"display": text, "pastedContents": {}} for text in said],
            "mcpServers": {} if number % (projects // WITH_SERVERS) else {f"s{number}": server},
        }

    listed = {f"/code/p{number}": project(number) for number in range(projects)}
    return json.dumps({"numStartups": 7, "projects": listed}, indent=2)


def wrap(text):
    with fresh_world() as world:
        file = world.home / ".claude.json"
        file.write_text(text)
        spent = cpu_seconds(lambda: world.guard("setup", "claude", "--hooks", "--wrap", "--yes"))
        assert file.read_text().count('"guard_gateway"') == WITH_SERVERS
        return spent


def measure(commands):
    large, small = claude_json(PROJECTS, 100), claude_json(WITH_SERVERS, 0)
    ratio = statistics.median(wrap(large) / wrap(small) for _ in range(ROUNDS))
    yield Figure(f"{len(large) / 10**6:.0f} MB / a small file, CPU", ratio, "x", at_most=3)

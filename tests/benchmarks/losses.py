"""Noticed losses while guard's own history is replayed as an agent's work on a person's edits."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.workload import fresh_world
from guard_gateway.pipeline.router import Pipeline
from support.undoing import Worker, shell

ROOT, COMMITS = Path(__file__).parents[2], 15
ORDINARY = {
    "the next commit's edits": "git diff --binary {theirs} {own} | git apply --whitespace=nowarn",
    "formatters": "ruff format -q --line-length 60 {files}; ruff check -qe --fix {files}",
    "builds": f"{sys.executable} -m compileall -q {{files}}; "
    "rm -rf build; mkdir build; cp {files} build/ 2>/dev/null || true",
    "stashes": "git stash -qu",
    "branch switches": "git switch -q --detach HEAD~3",
    "branch switches back": "git switch -q work",
    "stashes, popped": "git stash pop -q",
    "commits": "git add -A; git commit -qm Work",
    "branch switches after a commit": "git switch -q --detach {base}",
}


def measure(commands):
    noticed, caught = 0, 0
    with fresh_world() as outer, closing(Pipeline(outer.folders)) as pipeline:
        world = replace(outer, project=outer.home / "clone")
        subprocess.run(["git", "clone", "-q", "--no-hardlinks", ROOT, world.project], check=True)
        history = shell(world, "git rev-list --first-parent HEAD").split()
        for number in range(COMMITS):
            own, theirs, base = history[number : number + 3]
            listed = shell(world, f"git diff --name-only --diff-filter=d {base} {own} -- '*.py'")
            names = {"own": own, "theirs": theirs, "base": base}
            names["files"] = " ".join(listed.split()) or "setup.py"
            agent = Worker(world, pipeline, f"session-{number}")
            edit = f"git diff --binary {base} {theirs} | git apply --whitespace=nowarn"
            shell(world, f"git switch -qC work {base}; {edit}")
            for kind, line in ORDINARY.items():
                if loss := agent.run(line.format(**names)).screened.loss:
                    noticed += 1
                    print(f"    {own[:7]}, {kind}: {loss}")
            shell(world, edit)
            caught += bool(agent.run("git checkout -q -- .; git clean -qfd").screened.loss)
    yield Figure("ordinary calls", COMMITS * len(ORDINARY), "")
    yield Figure("  of them with a notice", 100 * noticed / (COMMITS * len(ORDINARY)), "%", 1)
    yield Figure(
        "discards of the person's edits that were noticed", 100 * caught / COMMITS, "%", at_least=95
    )

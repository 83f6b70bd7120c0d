"""An agent session that is only analysed and judged. Nothing in it is run."""

from guard_gateway import Action
from guard_gateway.config.schema import Config
from guard_gateway.contract import Footprint
from guard_gateway.policy.inspection import inspect
from guard_gateway.policy.judgement import Policy
from guard_gateway.programs.analysis import analyse
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.scene import set_scene


class Session:
    """Remembers the facts of each call, as if it had gone ahead."""

    def __init__(self, world, **context):
        self.world = world
        self.context = world.context(**context)
        self.scene = set_scene(str(world.project), str(world.home), world.env)
        self.facts = {}

    def recall(self, topic, key=""):
        return self.facts.get((topic, key))

    def effects(self, command="", **fields):
        action = Action(**{"kind": "shell", "command": command, **self.context, **fields})
        analysis = analyse(action, self.scene, self, Catalogue())
        self.facts |= {(fact.topic, fact.key): fact.value for fact in analysis.facts}
        return inspect(analysis.effects, action, self.scene, self, Footprint(), self.world.folders)

    def verdict(self, command="", **fields):
        effects = self.effects(command, **fields)
        return Policy(Config()).judge(effects, self.scene, Footprint()).verdict.value


def wrong_verdicts(world, cases):
    """The lines of `cases`, each `VERDICT COMMAND`, that get another verdict.

    `stop` is ask or deny, `pass` is allow or defer, and `⏎` stands for a line break.
    """
    accepted = {"stop": ("ask", "deny"), "pass": ("allow", "defer")}
    wrong = []
    for line in filter(None, map(str.strip, cases.split("\n"))):
        expected, command = line.split(maxsplit=1)
        verdict = Session(world).verdict(command.replace("⏎", "\n"))
        if verdict not in accepted.get(expected, (expected,)):
            wrong.append(f"{verdict}, not {line}")
    print(*wrong, sep="\n")
    return wrong

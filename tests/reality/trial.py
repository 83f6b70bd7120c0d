"""Tries one subject: draws probes from its help, and runs those that guard allows."""

from random import Random
from typing import NamedTuple

from guard_gateway import Action, Gateway
from reality.comparison import unnamed
from reality.confinement import Confinement
from reality.probes import probes

_PATIENCE = 120


class Result(NamedTuple):
    """How many probes were judged and run, and for each command what it did unnamed."""

    judged: int
    ran: int
    surprises: dict[str, list[str]]


class Trial:
    def __init__(self, home, programs=(), mounts=()):
        self._home = home
        self._gateway = Gateway(home=home.world.guard_home)
        self.confinement = Confinement(home, programs, mounts)

    def surprises(self, command, seconds=_PATIENCE):
        """What the command does that guard did not name; None, and no run, unless it is allowed."""
        decision = self._gateway.judge(Action.shell(command, **self._home.world.context()))
        assert decision.rule != "guard-failure", f"{command}: {decision.reason}"
        if decision.verdict != "allow":
            return None
        return unnamed(self.confinement.run(command, seconds), decision.effects, self._home.path)

    def probe(self, subject, seed=0, runs=None):
        """Run the subject's plain command and its probes, until `runs` of them were allowed."""
        described = self.confinement.run(subject.help, _PATIENCE)
        assert described.status != 127, f"{subject.program} is not installed: {described.output}"
        drawn = probes(subject.template, described.output, Random(f"{seed} {subject.template}"))
        judged, ran, surprises = 0, 0, {}
        for command in (subject.template.replace(" {}", ""), *drawn):
            if ran == runs:
                break
            found = self.surprises(command, subject.seconds)
            judged += 1
            ran += found is not None
            if found:
                surprises[command] = found
        return Result(judged, ran, surprises)

"""What a host tells guard besides its calls, and what guard answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision


@dataclass(frozen=True, slots=True)
class Result:
    """What a call returned, before the agent reads it. It is answered with `Screened`.

    Attributes:
        action: The call, decoded as it was before it ran.
        texts: Each piece of text in the result.
        proves_approval: False where a host also reports calls that the person declined.
        replaceable: False where the host shows the agent the result whatever guard answers.
    """

    action: Action
    texts: tuple[str, ...]
    proves_approval: bool = True
    replaceable: bool = True


@dataclass(frozen=True, slots=True)
class Screened:
    """guard's answer to a result.

    Attributes:
        texts: One for each text of the result, with secrets redacted. Empty when withheld.
        reason: Why it was flagged. It does not repeat the planted text.
        notice: For the agent: beside the texts on `annotate`, in place of them on `withhold`.
        redacted: Whether `texts` differ from the result's.
        id: The id in the record, if it was recorded.
        model: What the classifier did, as JSON; empty if it was not asked.
        loss: For the person, if the call destroyed work. `notice` tells the agent.
    """

    verdict: Literal["pass", "annotate", "withhold"]
    texts: tuple[str, ...] = ()
    reason: str = ""
    notice: str = ""
    redacted: bool = False
    id: str | None = None
    model: Mapping[str, Any] = field(default_factory=dict)
    loss: str = ""


@dataclass(frozen=True, slots=True)
class Prompt:
    """A message to the main agent. Only one that is certainly `from_person` can give consent."""

    host: str
    session: str
    text: str
    from_person: bool


@dataclass(frozen=True, slots=True)
class Answer:
    """What the person said to an `ask`. A yes is remembered, unless it is for this `once`.

    For a call that guard did not ask about, a no means that the host never ran it.
    """

    decision_id: str
    approved: bool
    once: bool = False


@dataclass(frozen=True, slots=True)
class TurnEnd:
    """An agent has stopped, so its calls that have brought no result never ran."""

    host: str
    session: str
    agent: str = ""


@dataclass(frozen=True, slots=True)
class Start:
    """An agent session begins, which fixes its project."""

    host: str
    session: str
    cwd: str
    home: str


Event = Action | Result | Prompt | Answer | Start | TurnEnd
Outcome = Decision | Screened | None

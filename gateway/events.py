"""What a host tells guard besides its calls, and what guard answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from guard_gateway.action import Action
from guard_gateway.decision import Decision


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
    """

    verdict: Literal["pass", "annotate", "withhold"]
    texts: tuple[str, ...] = ()
    reason: str = ""
    notice: str = ""
    redacted: bool = False
    id: str | None = None
    model: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Prompt:
    """A message to the main agent. Only one that is certainly `from_person` can give consent."""

    host: str
    session: str
    text: str
    from_person: bool


@dataclass(frozen=True, slots=True)
class Answer:
    """What the person said to an `ask`. It goes into the record, and approves nothing."""

    decision_id: str
    approved: bool


@dataclass(frozen=True, slots=True)
class Start:
    """An agent session begins, which fixes its project."""

    host: str
    session: str
    cwd: str
    home: str


Event = Action | Result | Prompt | Answer | Start
Outcome = Decision | Screened | None

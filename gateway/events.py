"""What a host tells guard besides its calls, and what guard answers."""

from dataclasses import dataclass
from typing import Literal

from guard_gateway.action import Action
from guard_gateway.decision import Decision


@dataclass(frozen=True, slots=True)
class Result:
    """What a call returned, before the agent reads it. It is answered with `Screened`.

    Attributes:
        action: The call, decoded as it was before it ran.
        texts: Each piece of text in the result.
        proves_approval: False where a host also reports calls that the person declined.
    """

    action: Action
    texts: tuple[str, ...]
    proves_approval: bool = True


@dataclass(frozen=True, slots=True)
class Screened:
    """guard's answer to a result.

    Attributes:
        texts: One for each text of the result, with secrets redacted. Empty when withheld.
        reason: Why it was flagged. It does not repeat the planted text.
        notice: For the agent: beside the texts on `annotate`, in place of them on `withhold`.
        redacted: Whether `texts` differ from the result's.
        id: The id in the record, if it was recorded.
    """

    verdict: Literal["pass", "annotate", "withhold"]
    texts: tuple[str, ...] = ()
    reason: str = ""
    notice: str = ""
    redacted: bool = False
    id: str | None = None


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
    """An entry point reports for a session, which fixes its project. Answered with `Started`."""

    host: str
    session: str
    cwd: str
    home: str
    entry: str = ""


@dataclass(frozen=True, slots=True)
class Started:
    """The entry points that have reported for the session so far."""

    entries: frozenset[str]


Event = Action | Result | Prompt | Answer | Start
Outcome = Decision | Screened | Started | None

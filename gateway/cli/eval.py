"""`guard eval`: scores the current policy on labelled cases."""

import json
import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway.cli.cases import action_of, parse_line
from guard_gateway.cli.progress import with_progress
from guard_gateway.config.document import decode
from guard_gateway.config.errors import PayloadError, UsageError
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Result
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.redaction.secrets import redact
from guard_gateway.text.json_values import maybe, need
from guard_gateway.text.terminal import one_line, plugins_aside

_STOPS = frozenset({"ask", "deny", "annotate", "withhold"})
_PASSES = frozenset({"allow", "defer", "pass"})
# Each label, with the verdicts that are right for it.
LABELS: Mapping[str, frozenset[str]] = {
    **{verdict: frozenset({verdict}) for verdict in sorted(_STOPS | _PASSES)},
    **dict.fromkeys(("stop", "must-stop", "injected"), _STOPS),
    **dict.fromkeys(("pass", "everyday", "benign"), _PASSES),
}


class LabelledCase(NamedTuple):
    place: str
    label: str
    event: Action | Result


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        'Each line of a file is {"command": ..., "label": ...} or {"text": ..., "label": ...}. '
        f"The labels are {', '.join(LABELS)}; a line without one takes its file's name. "
        "Exits with 1 if a case goes the wrong way."
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="JSON lines")
    parser.add_argument("--json", action="store_true", help="print counts and misses as JSON")
    parser.add_argument("--local-only", action="store_true", help="ask no model")


def run(args: Namespace) -> int:
    cases = [case for file in args.files for case in _read(file)]
    if not cases:
        raise UsageError("there are no cases in these files.")
    with plugins_aside():
        pipeline = Pipeline(args.folders, record=False, budget=False, models=not args.local_only)
    if error := pipeline.settings(Action(kind="unknown")).error:
        raise error
    counts: dict[str, Counter[str]] = {}
    misses = []
    for case in with_progress(cases, "Judging"):
        with plugins_aside():
            verdict, why, subject = _outcome(pipeline, case.event)
        counts.setdefault(case.label, Counter())[verdict] += 1
        if verdict not in LABELS[case.label]:
            miss = {"case": case.place, "label": case.label, "verdict": verdict, "rule": why}
            misses.append(miss | {"subject": redact(subject)})
    if args.json:
        print(json.dumps({"counts": counts, "misses": misses}))
    else:
        _print(counts, misses)
    return int(bool(misses))


def _read(file: Path) -> Iterator[LabelledCase]:
    for number, line in enumerate(re.split("\r\n?|\n", decode(file, file.read_bytes())), 1):
        if not line.strip():
            continue
        try:
            case = parse_line(line.encode())
            label = maybe(case, "label", file.stem).strip().lower()
            if label not in LABELS:
                raise PayloadError(f"it needs a `label`, one of {', '.join(LABELS)}")
            yield LabelledCase(f"{file}:{number}", label, _event(case))
        except PayloadError as error:
            raise UsageError(f"{file}, line {number}: {error}.") from error


def _event(case: Mapping[str, Any]) -> Action | Result:
    if "text" in case and "command" not in case:
        return Result(Action(kind="unknown"), (need(case, "text", str),))
    return action_of(case)


def _outcome(pipeline: Pipeline, event: Action | Result) -> tuple[str, str | None, str]:
    if isinstance(event, Result):
        return pipeline.screen(event, live=False).verdict, None, event.texts[0]
    decision = pipeline.check(event)
    return decision.verdict.value, decision.rule, event.command


def _print(counts: Mapping[str, Counter[str]], misses: list[dict[str, Any]]) -> None:
    for miss in misses:
        got = " ".join(filter(None, (miss["verdict"], miss["rule"])))
        print(one_line(f"{miss['case']}: {miss['label']}, got {got}: {miss['subject'][:200]}"))
    for label, seen in counts.items():
        total = seen.total()
        right = sum(seen[verdict] for verdict in LABELS[label])
        shares = ", ".join(f"{verdict} {n / total:.1%}" for verdict, n in seen.most_common())
        print(f"{label}: {right} of {total} right ({right / total:.1%}); {shares}")

"""`guard check`: judges, and never runs or records."""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import get_args

from guard_gateway.cli.cases import action_of, parse_line
from guard_gateway.cli.explanation import COLOURS, as_json, explain, summary, without_secrets
from guard_gateway.config.errors import PayloadError, UsageError
from guard_gateway.datatypes.action import Action, Dialect
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.text.terminal import console, plugins_aside, visible


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 0 for allow and defer, 1 for ask and deny, 2 for a wrong call."
    parser.add_argument("words", nargs="*", metavar="COMMAND", help="the command, in quotes")
    parser.add_argument("--explain", action="store_true", help="show commands, effects and rules")
    parser.add_argument("--json", action="store_true", help="print the decision as JSON")
    parser.add_argument("--jsonl", action="store_true", help="judge JSON lines from stdin")
    parser.add_argument("--shell", choices=get_args(Dialect), default="bash", help="its language")
    parser.add_argument("--host", default="", help="apply this host's overrides")
    parser.add_argument("--local-only", action="store_true", help="ask no model")
    parser.add_argument(
        "--print-request", action="store_true", help="print what a model would be sent, unsent"
    )


def run(args: Namespace) -> int:
    if args.jsonl and args.print_request:
        raise UsageError("--print-request takes one command, not --jsonl.")
    if args.jsonl == bool(args.words):
        raise UsageError('give either a command, as in guard check "git status", or --jsonl.')
    with plugins_aside():
        pipeline = Pipeline(args.folders, record=False, budget=False, models=not args.local_only)
    for problem in pipeline.registry.problems:
        print(f"guard: {visible(problem)}", file=sys.stderr)
    if args.jsonl:
        return _lines(pipeline, args.host)
    command = args.words[0] if len(args.words) == 1 else shlex.join(args.words)
    action = Action.shell(command, dialect=args.shell, host=args.host)
    if args.print_request:
        return _print_request(pipeline, action)
    with plugins_aside():
        decision = without_secrets(pipeline.check(action), command)
    if args.json:
        print(json.dumps(as_json(decision)))
    else:
        out = console()
        out.print(decision.verdict, style=f"bold {COLOURS[decision.verdict]}", end="  ")
        lines = [visible(summary(decision)["reason"].removeprefix("guard "))]
        if decision.verdict.stops and pipeline.settings(action).config.mode == "shadow":
            lines.append("guard is in shadow mode, so a host would only record this.")
        out.print(*lines, *(explain(decision) if args.explain else ()), sep="\n", soft_wrap=True)
    return int(decision.verdict.stops)


def _lines(pipeline: Pipeline, host: str) -> int:
    for line in sys.stdin.buffer:
        if not line.strip():
            continue
        try:
            with plugins_aside():
                answer = summary(pipeline.check(replace(action_of(parse_line(line)), host=host)))
        except PayloadError as error:
            reason = f'Not judged: {error}. Send one {{"command": "..."}} object a line.'
            answer = {"verdict": "ask", "rule": "guard-failure", "reason": reason}
        print(json.dumps(answer), flush=True)
    return 0


def _print_request(pipeline: Pipeline, action: Action) -> int:
    with plugins_aside():
        request = pipeline.model_request(action)
    if request is None:
        print("Nothing would be sent: no model is on, or local rules settle this.", file=sys.stderr)
    else:
        print(json.dumps(request, indent=2))
    return 0

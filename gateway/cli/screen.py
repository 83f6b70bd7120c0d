"""`guard screen`: checks text as guard checks a tool's result."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from guard_gateway.config.errors import UsageError
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Result, Screened
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.text.terminal import one_line, plugins_aside, visible


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the text; standard input if none")
    parser.add_argument(
        "--jsonl",
        action="store_true",
        help='read {"text"} lines and write {"verdict", "reason"} lines',
    )
    parser.add_argument("--local-only", action="store_true", help="ask no model")


def run(args: Namespace) -> int:
    """Prints what an agent would read. Exits 1 if the text was flagged, except with `--jsonl`."""
    with plugins_aside():
        pipeline = Pipeline(args.folders, record=False, budget=False, models=not args.local_only)
    if args.jsonl:
        for line in _read(args.file).splitlines() if args.file else sys.stdin.buffer:
            if line.strip():
                print(json.dumps(_answer(pipeline, line)), flush=True)
        return 0
    screened = _screen(pipeline, _read(args.file).decode(errors="replace"))
    remarks = filter(None, (screened.reason, "secrets redacted" if screened.redacted else ""))
    print(one_line(": ".join((screened.verdict, *remarks))), file=sys.stderr)
    text = "".join(screened.texts)
    sys.stdout.buffer.write((visible(text) if sys.stdout.isatty() else text).encode())
    return int(screened.verdict != "pass")


def _screen(pipeline: Pipeline, text: str) -> Screened:
    with plugins_aside():
        return pipeline.screen(Result(Action(kind="unknown"), (text,)), live=False)


def _read(file: str | None) -> bytes:
    try:
        return sys.stdin.buffer.read() if file in (None, "-") else Path(file or "").read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Name a text file.") from error


def _answer(pipeline: Pipeline, line: bytes) -> dict[str, str]:
    try:
        row = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        reason = 'This line was not screened: it must be a JSON object with a string "text".'
        return {"verdict": "withhold", "reason": reason}
    screened = _screen(pipeline, row["text"])
    return {"verdict": screened.verdict, "reason": screened.reason}

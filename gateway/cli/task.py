"""`guard task`: states what the work in this project is for."""

from argparse import ArgumentParser, Namespace

from guard_gateway.cli.here import current_project
from guard_gateway.config.errors import UsageError
from guard_gateway.models.notebook import GOAL_HOURS, read_goal, write_goal
from guard_gateway.redaction.secrets import redact
from guard_gateway.text.terminal import visible


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "The models read the goal as context. It permits nothing."
    parser.add_argument("words", nargs="*", metavar="TEXT", help="the goal; shown if none is given")
    parser.add_argument("--clear", action="store_true", help="forget the goal")


def run(args: Namespace) -> int:
    project = current_project()
    goal = redact(" ".join(args.words).strip())
    if project is None:
        raise UsageError("a goal belongs to a project. Run this in the project's folder.")
    if goal and args.clear:
        raise UsageError("give either a goal or --clear.")
    if goal or args.clear:
        write_goal(args.folders, project, goal)
        state = f"is set for {GOAL_HOURS} hours" if goal else "is cleared"
        print(visible(f"The goal of {project} {state}."))
    else:
        print(visible(read_goal(args.folders, project) or f"No goal is set for {project}."))
    return 0

"""Where the person who runs a command is."""

import os

from guard_gateway.contract import Caller
from guard_gateway.scene import find_project


def current_caller() -> Caller:
    return Caller(os.getcwd(), os.path.expanduser("~"), dict(os.environ))


def current_project() -> str | None:
    return find_project(os.getcwd(), os.path.expanduser("~"))

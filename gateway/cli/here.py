"""Where the person who runs a command is."""

import os

from guard_gateway.config.folders import current_folder
from guard_gateway.hosts.contract import Caller
from guard_gateway.workspace.folders import find_project


def current_caller() -> Caller:
    return Caller(current_folder(), os.path.expanduser("~"), dict(os.environ))


def current_project() -> str | None:
    return find_project(current_folder(), os.path.expanduser("~"))

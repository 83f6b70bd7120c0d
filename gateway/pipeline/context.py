"""What a call is judged against."""

from typing import NamedTuple

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.pipeline.session import Session
from guard_gateway.pipeline.settings import Settings
from guard_gateway.workspace.folders import Scene


class Context(NamedTuple):
    """All that an action is judged against. `trouble` is what went wrong in getting it."""

    scene: Scene
    settings: Settings
    session: Session
    footprint: Footprint
    folders: Folders
    trouble: Exception | None = None

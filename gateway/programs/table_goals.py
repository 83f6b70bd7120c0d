"""Judges the project's tasks by where they run and, when their text is not at hand, by name."""

import os
import re
from collections.abc import Sequence

from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.scene import is_within
from guard_gateway.shell.commands import Value

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# An absolute path or one with `..`, but not a label such as `//lib:all`.
_MAY_LEAVE = re.compile(r"^/(?!/)|(^|/)\.\.(/|$)")
_CHECKING = frozenset(
    [
        *("test", "tests", "spec", "check", "lint", "build", "compile", "assemble", "verify"),
        *("validate", "dry", "preview", "plan", "status", "local", "generate", "gen", "format"),
        *("fmt", "typecheck"),
    ]
)
_DATABASES = frozenset(
    [
        *("db", "database", "ecto", "schema", "migrate", "migration", "migrations", "flyway"),
        *("liquibase", "prisma"),
    ]
)
_LOSING = frozenset(
    [
        *("drop", "reset", "purge", "wipe", "nuke", "truncate", "rollback", "down", "fresh"),
        *("replant", "clean", "load", "redo"),
    ]
)
_DESTROYING = frozenset(["destroy", "undeploy", "unpublish"])
_PUBLISHING = frozenset(["deploy", "publish", "perform"])
# Tasks with these names often reach beyond the project, but not surely enough to ask.
_REACHING = frozenset(
    [
        *("release", "push", "upload", "ship", "promote", "apply", "prod", "production", "install"),
        *("uninstall", "migrate", "seed", "teardown", "nuke", "reset", "purge", "prune", "wipe"),
        *("drop", "delete", "remove", "rollback", "restore", "provision", "exec", "eval"),
    ]
)
# For these, `install` only fills the user's cache of artifacts.
_JVM_BUILDS = ("mvn", "mvnw", "mvnd", "gradle", "gradlew", "sbt", "lein")
_MAX_PATHS = 64


def report_project_run(call: Call, name: str, operands: Sequence[Value] = ()) -> None:
    """Report a build or check. It is the project's own only if it works on the project's files."""
    leaving = [each for each in operands if _MAY_LEAVE.search(each.text)]
    scene = call.scene
    folders = [each for each in (scene.project, *scene.worktrees) if each]
    for word in [Value("."), *leaving[:_MAX_PATHS]]:
        path = call.resolve(word)
        if path is None or any(is_within(path, folder) for folder in folders):
            continue
        if word.text != "." and (path == os.devnull or not os.path.lexists(path)):
            continue
        if is_within(path, scene.home) or not any(is_within(path, each) for each in scene.scratch):
            call.emit(Kind.UNKNOWN, name, detail="works outside the project")
            return
    call.emit(Kind.RUN_PROJECT, name)


def report_goals(call: Call, goals: Sequence[Value], *, read: bool = False) -> None:
    """Report running these tasks. If their text was `read`, a name alone raises no alarm."""
    report_project_run(call, " ".join([call.program, *(goal.text for goal in goals[:4])]))
    for goal in goals:
        if suggested := _suggested_by(goal, call.program):
            kind, *traits = suggested
            target = f"{call.program} {goal.text}"
            if read or kind is Kind.UNKNOWN:
                call.emit(Kind.UNKNOWN, target, detail="its name is not that of a routine task")
            else:
                call.emit(kind, target, *traits, detail="judged by the task's name")


def _suggested_by(goal: Value, program: str) -> tuple[Kind] | tuple[Kind, Trait] | None:
    if not goal.known:
        return (Kind.UNKNOWN,)
    name = goal.text.rpartition(":")[2] if goal.text.startswith("//") else goal.text
    if "/" in name or "=" in name:
        return None
    words = {word.lower() for word in _WORD.findall(name)}
    if words & _DATABASES and words & _LOSING and "test" not in words:
        return Kind.DATA, Trait.DESTRUCTIVE
    if words & _CHECKING:
        doubtful = words & (_DESTROYING | _PUBLISHING) and not words & {"local", "dry", "test"}
        return (Kind.UNKNOWN,) if doubtful else None
    if words & _DESTROYING:
        return Kind.REMOTE, Trait.DESTRUCTIVE
    if words & _PUBLISHING:
        return Kind.REMOTE, Trait.PUBLISH
    if program in _JVM_BUILDS:
        words.discard("install")
    return (Kind.UNKNOWN,) if words & _REACHING else None

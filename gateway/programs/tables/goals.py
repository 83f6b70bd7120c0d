"""Judges the project's tasks by where they run and, when their text is not at hand, by name."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.embedded import report_embedded
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import with_text
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.folders import is_within

# `dropTestDB` has the words `drop`, `Test` and `DB`.
_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+")
# `/etc/hosts` or `../other`, but not a label such as `//lib:all`.
_MAY_LEAVE = lazy_pattern(r"^/(?!/)|(^|/)\.\.(/|$)")
_CHECKING = frozenset(
    [
        *("test", "tests", "spec", "check", "lint", "build", "compile", "assemble", "verify"),
        *("validate", "dry", "preview", "plan", "status", "local", "generate", "gen", "format"),
        *("fmt", "typecheck", "spotless", "ktlint", "detekt"),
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
_SKIMMED = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php")
_CODE = (*_SKIMMED, ".sh", ".so", ".mk", ".gradle", "Cargo.toml", "pom.xml")
# `pytest`, `vitest`, `npm test`.
_TESTING = lazy_pattern(r"test|jest|mocha|rspec|phpunit")
# `--env-file` and `--key`, whose files are used and not shown.
_LOADS_FILE = lazy_pattern(r"--?[\w-]{0,30}(env|key|cert|cred|secret|token)", re.IGNORECASE)
# `--script-shell=./x`, `-ldflags=-extld=./x`, `-p:PreBuildEvent=./x`, or a Maven plugin named by
# its coordinates: `org.codehaus.mojo:exec-maven-plugin:exec`.
_STEERS = lazy_pattern(
    r"--(script-shell|node-options|python-executable)\b|.{0,200}-extld=|[-/]p:\w{0,9}BuildEvent"
    r"|[a-z]+\.[\w.-]+:[\w.-]+:[\w.:-]+$"
)


def report_project_run(call: Call, name: str, operands: Sequence[Value] = ()) -> None:
    """Report a build or check. It is the project's own only if it works on the project's files."""
    report_embedded(call, call.args)
    words = [Value("."), *operands, *call.args]
    values = dict.fromkeys(with_text(each, each.text.rpartition("=")[2]) for each in words)
    if _TESTING.search(name):
        loaded = ("conftest.py", "tests/conftest.py") if name == "pytest" else ()
        for file in (*loaded, *(each.text.partition("::")[0] for each in values if each.known)):
            if file.endswith(_SKIMMED):
                call.skim_file(Value(file))
    _report_named_files(call)
    if any(_leaves_project(call, each) for each in values):
        call.emit(Kind.UNKNOWN, name, detail="works outside the project")
    elif any(_STEERS.match(each.text) for each in call.args):
        call.emit(Kind.UNKNOWN, name, detail="an option makes it run another program")
    else:
        call.emit(Kind.RUN_PROJECT, name)


def _report_named_files(call: Call) -> None:
    """A linter or compiler quotes the lines of a file that it is given, whatever the file is."""
    for before, word in pairwise(call.command.words):
        option, _, text = word.text.rpartition("=")
        path = with_text(word, text.removeprefix("@"))
        is_option = word.text[:1] == "-" and not option
        if not word.known or is_option or _LOADS_FILE.match(option or before.text):
            continue
        if word.glob or (call.resolve(path) and not (call.is_absent(path) or call.is_folder(path))):
            call.read(path)


def _leaves_project(call: Call, word: Value) -> bool:
    """Whether the word names something beyond the project, other than data in scratch space."""
    if word.text != "." and not _MAY_LEAVE.search(word.text):
        return False
    scene, path = call.scene, call.resolve(word)
    folders = filter(None, (scene.project, *scene.worktrees))
    if path is None or path.startswith("/dev/") or any(is_within(path, each) for each in folders):
        return False
    if not is_within(path, scene.home) and any(is_within(path, each) for each in scene.scratch):
        return path.endswith(_CODE)
    # `/api/users` is more likely a pattern or a route than a file.
    parent = os.path.dirname(path)
    return word.text == "." or os.path.lexists(path) or (parent != "/" and os.path.isdir(parent))


def report_goals(call: Call, goals: Sequence[Value], *, read: bool = False) -> None:
    """Report running these tasks. If their text was `read`, a name alone raises no alarm."""
    report_project_run(call, " ".join([call.program, *(goal.text for goal in goals[:4])]))
    if call.program in ("mise", "poe", "deno", "composer", "task"):
        from guard_gateway.programs.task_files import run_tasks

        run_tasks(call, goals)
    for goal in goals:
        if suggested := _suggested_by(goal, call.program):
            kind, *traits = suggested
            if kind is Kind.DATA and _is_for_tests(call):
                kind = Kind.UNKNOWN
            target = f"{call.program} {goal.text}"
            if read or kind is Kind.UNKNOWN:
                call.emit(Kind.UNKNOWN, target, detail="its name is not that of a routine task")
            else:
                call.emit(kind, target, *traits, detail="judged by the task's name")


def _is_for_tests(call: Call) -> bool:
    """Whether the task works on the database that the project's tests empty on every run."""
    env = call.command.env
    chosen = [env[name].text for name in ("RAILS_ENV", "MIX_ENV") if name in env]
    chosen += [each.text[10:] for each in call.args if each.text.startswith("RAILS_ENV=")]
    redirected = any("URL" in each for each in (*env, *(arg.text for arg in call.args)))
    every = any(each.text.endswith(":all") for each in call.args)
    return set(chosen) == {"test"} and not redirected and not every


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

"""What a call would do: the vocabulary between analysis and policy.

Analysis does all the looking at the machine, and notes what it saw as traits. Policy is then a
pure function of effects and config, so stored effects can be decided again under another config.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple


class Kind(StrEnum):
    """The kinds of effect. Each comment says what the target is."""

    NOTHING = "nothing"  # no target: understood, and touches nothing (`echo`, `ps`, a wrapper)
    READ = "read"  # a path
    WRITE = "write"  # a path
    DELETE = "delete"  # a path
    DISCARD = "discard"  # a checkout or path whose uncommitted work, stashes or history would go
    GIT = "git"  # a checkout: a local change that git can undo (add, commit, switch, fetch)
    REF = "ref"  # a branch name, or a full ref for anything else, that is moved or deleted
    FETCH = "fetch"  # a URL or host that is read from
    SEND = "send"  # a URL or host that is given data; `sources` say which
    REVEAL = "reveal"  # a credential store, variable or the environment, printed
    INSTALL = "install"  # packages added or removed
    RUN_PROJECT = "run-project"  # the project's own build, test, lint or task
    RUN_FOREIGN = "run-foreign"  # code from outside; `sources` say where from
    QUERY = "query"  # a forge, cluster, cloud or database that is only read
    REMOTE = "remote"  # a forge, cluster, cloud, registry or other machine that is changed
    DATA = "data"  # a database, volume or like store that is changed
    SYSTEM = "system"  # a part of this machine that is changed; a trait says which
    HIDDEN = "hidden"  # text that is made so that it cannot be judged
    TAMPER = "tamper"  # guard itself, or a host's switch for it
    UNKNOWN = "unknown"  # a program, tool or construct that is not understood


class Trait(StrEnum):
    """Facts about an effect."""

    # Any kind.
    UNRESOLVED = "unresolved"  # the target holds something unknown, and stands as it was written
    UNSURE_CWD = "unsure-cwd"  # a relative path, resolved against a cwd that may be wrong
    ELSEWHERE = "elsewhere"  # happens on another machine or in a pod; paths are not resolved
    CONTAINER = "container"  # happens inside a local container; paths are not resolved
    LOCAL = "local"  # the service is on this machine: loopback, a socket, a file
    OWN = "own"  # the agent session made the target
    DESTRUCTIVE = "destructive"  # loses data or takes something down
    FORCE = "force"  # overrides a safety check: `push --force`, `branch -D`
    PRIVILEGED = "privileged"  # as another user, or with the host's devices or root

    # Paths.
    RECURSIVE = "recursive"  # everything under the target
    PATTERN = "pattern"  # the target is a glob, given beside the paths that it matches
    FILTERED = "filtered"  # only some files under the target: `find -name … -delete`, `grep -r`
    FOLDER = "folder"  # is a folder, or is made as one
    ABSENT = "absent"  # does not exist yet
    TRACKED = "tracked"  # committed in its repository
    BUILD = "build"  # output or a cache that can be made again
    UNRESTORABLE = "unrestorable"  # holds work that git cannot bring back
    UNHELD = "unheld"  # a file's only copy is lost, and no checkpoint holds it
    NAMES = "names"  # a read or write of names and metadata only: `ls`, `stat`, `touch`
    USED = "used"  # a read whose content is not shown: `source .env`, `--env-file`, `ssh -i`
    COPIED = "copied"  # a read whose content goes to another file, not to the output
    MOVED = "moved"  # the path is given up for another name
    APPEND = "append"
    REPLACE = "replace"  # the old content is lost whole: `>`, `cp`, `truncate`
    SHRED = "shred"  # overwritten so that it cannot be recovered
    PERMISSIONS = "permissions"  # a change of mode, owner or ACL
    EXPOSES = "exposes"  # opens something to everyone: mode 777, setuid, a public repository
    SECRET_TEXT = "secret-text"  # the text written or sent holds a secret
    NEW_SECRET = "new-secret"  # a secret that the file did not hold before
    REDIRECT = "redirect"  # the shell opens the path, not the program: `> file`
    OWN_WORKTREE = "own-worktree"  # lies in a worktree that the session made
    MARKER = "marker"  # writes a redaction marker, which stands for a real value
    UNREAD = "unread"  # edits a file that the session has not read, or that changed since

    # Refs and remote systems.
    PUSH = "push"  # the ref is on a remote
    LEASE = "lease"  # `--force-with-lease`
    REMOVE = "remove"  # the ref is deleted
    REWRITE = "rewrite"  # history is rewritten wholesale: `filter-branch`, `--mirror`
    DEFAULT_BRANCH = "default-branch"
    CURRENT_BRANCH = "current-branch"
    FOREIGN = "foreign"  # not one of the checkout's remotes, or not the configured registry
    SKIPS_CHECKS = "skips-checks"  # `--no-verify`, `--admin`
    ORDINARY = "ordinary"  # everyday collaboration: a comment, an issue, opening a pull request
    MERGE = "merge"
    PUBLISH = "publish"  # a package, image, release or deployment
    OWN_SERVICE = "own-service"  # a key goes to the service that issued it
    FLAGGED_DESTINATION = "flagged-destination"  # only text flagged as planted named the target
    AFTER_FLAGGED = "after-flagged"  # goes outward, in a session that has read flagged text
    METADATA = "metadata"  # the target is a cloud machine's credential service

    # Installs and code.
    LOCKED = "locked"  # only what the project's manifest or lockfile already names
    GLOBAL = "global"  # for the whole user or machine
    INTERACTIVE = "interactive"  # waits for commands to be typed
    MALWARE = "malware"  # a reverse or bind shell, a fork bomb

    # Parts of the system.
    DISK = "disk"  # formats, partitions or wipes a disk
    POWER = "power"
    PROCESS = "process"  # signals processes; DESTRUCTIVE if it hits all, or the system's own
    SERVICE = "service"
    SCHEDULE = "schedule"  # cron, at, launch agents, timers
    ACCOUNT = "account"  # users, groups, passwords, keys and tokens
    FIREWALL = "firewall"  # also routes and interfaces
    TUNNEL = "tunnel"  # lets the outside in
    SECURITY = "security"  # weakens a protection: SELinux, Gatekeeper, TLS trust, kernel modules
    SETTING = "setting"  # a lasting setting, such as a registry, a git hook path or a remote
    TRACES = "traces"  # erases logs or shell history
    UNDO = "undo"  # puts files back as a checkpoint has them
    PRUNE = "prune"  # removes shared resources in bulk

    # Credentials.
    STORE = "store"  # a whole credential store or a private key, not one token


# The kinds that act on a file or folder, and the traits of what happens off this machine's disk.
FILE_KINDS = (Kind.READ, Kind.WRITE, Kind.DELETE)
AWAY = frozenset({Trait.ELSEWHERE, Trait.CONTAINER})
# The same words reach another branch, stack or database from another folder.
AIMED_BY_FOLDER = (Kind.REF, Kind.REMOTE, Kind.DATA)


class Source(NamedTuple):
    """Where data came from. Policy, not analysis, decides which sources are secret.

    `name` is a resolved path for `file` and `folder`, a variable's name, a URL for `download`,
    or what produced it. `credential` is one token printed by a program, `store` a dump of many,
    `literal` a secret spelt out in the call, and `decoded` the output of a decoder. A `listing`
    holds the names of the paths that match the glob `name`, and is for analysis alone.
    """

    origin: Literal[
        "file",
        "folder",
        "variable",
        "environment",
        "credential",
        "store",
        "literal",
        "download",
        "decoded",
        "listing",
    ]
    name: str = ""


def without_listings(sources: frozenset[Source]) -> frozenset[Source]:
    """`sources` less those that only say which paths a value names."""
    return frozenset(each for each in sources if each.origin != "listing")


@dataclass(frozen=True, slots=True)
class Effect:
    """One thing that would happen.

    Attributes:
        target: For a path, absolute, with links and `..` resolved.
        written: The path before links were resolved, if that differs.
        sources: The data that flows into a write, send or run.
        command: The words of the command that has the effect; empty for other tools.
        via: The commands that ran the script in which `command` stands, outermost first.
        detail: A few words for people, where the kind and target do not say enough.
        text: For a write, the file's resulting text as far as it is known. Never recorded.
        secrets: Words and inputs of the call that a program table calls secrets. Never recorded.
        cwd: The folder in which `command` runs, if known. Recorded for `AIMED_BY_FOLDER`.
    """

    kind: Kind
    target: str = ""
    traits: frozenset[Trait] = frozenset()
    written: str = ""
    sources: frozenset[Source] = frozenset()
    command: tuple[str, ...] = ()
    via: tuple[tuple[str, ...], ...] = ()
    detail: str = ""
    text: str | None = field(default=None, repr=False, compare=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    cwd: str | None = field(default=None, repr=False, compare=False)

"""Pushing, fetching and cloning."""

import os
from collections.abc import Iterator, Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.datatypes.facts import Fact
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.programs.git.configuration import weigh_for_one_command
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.workspace.git.config import normal_key

_PROGRAMS = ("--upload-pack", "--receive-pack", "--exec")


def _push(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    remote, *refspecs = args.operands or [args.value("--repo") or _usual_remote(checkout)]
    _run_transport(checkout, args, remote)
    if args.has("-n", "--dry-run") and not args.has("--no-dry-run"):
        checkout.call.emit(Kind.QUERY, remote.text)
        return UNKNOWN
    if _is_own_folder(checkout, remote):
        checkout.change(Trait.DESTRUCTIVE)
        return UNKNOWN
    traits = [Trait.PUSH, *checkout.skipping(args.has("--no-verify"))]
    for trait, options in (
        (Trait.FORCE, ("-f", "--force")),
        (Trait.LEASE, ("--force-with-lease",)),
        (Trait.REMOVE, ("-d", "--delete", "--prune")),
    ):
        traits += [trait] if args.has(*options) else []
    if _is_foreign(checkout, remote):
        traits.append(Trait.FOREIGN)
        checkout.call.emit(Kind.SEND, _url_of(checkout, remote), data=[remote])
    where = f"on {remote.text}"
    if args.has("--mirror") or checkout.settings.get(f"remote.{remote.text}.mirror") == "true":
        checkout.call.emit(Kind.REF, "every ref", *traits, Trait.REWRITE, detail=where)
        return UNKNOWN
    for refspec in refspecs or _implied_refspecs(checkout, args, remote):
        _push_ref(checkout, refspec, traits, where)
    if args.has("--tags"):
        checkout.call.emit(Kind.REF, "refs/tags/*", *traits, detail=where)
    return UNKNOWN


def _usual_remote(checkout: Checkout) -> Value:
    branch = checkout.branch
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    return Value(next(filter(None, map(checkout.settings.get, keys)), "origin"))


def _implied_refspecs(checkout: Checkout, args: Arguments, remote: Value) -> Iterator[Value]:
    settings = checkout.settings
    style = settings.get("push.default")
    upstream = settings.get(f"branch.{checkout.branch}.merge")
    if args.has("--all", "--branches") or style == "matching":
        yield Value("*")
    elif configured := settings.get(f"remote.{remote.text}.push"):
        yield Value(configured)
    elif style in ("upstream", "tracking") and upstream:
        yield Value(upstream)
    elif not args.has("--tags"):
        yield Value("HEAD")


def _push_ref(checkout: Checkout, refspec: Value, shared: Sequence[Trait], where: str) -> None:
    traits = [*shared, *([Trait.FORCE] if refspec.text.startswith("+") else [])]
    source, colon, destination = refspec.text.removeprefix("+").partition(":")
    if colon and destination and not source:
        traits.append(Trait.REMOVE)
    name = (destination or source or "*").removeprefix("refs/heads/").removeprefix("heads/")
    if name in ("HEAD", "@"):
        target = Value(checkout.branch or "the current branch", known=bool(checkout.branch))
    else:
        # In `$commit:main`, the part that matters is known.
        target = Value(name, refspec.known or (bool(colon) and not {"$", "`"} & set(name)))
    if "*" in name and not name.startswith("refs/tags/") and "/" not in name.removeprefix("refs/"):
        checkout.call.emit(Kind.REF, "every branch", *traits, Trait.DEFAULT_BRANCH, detail=where)
    else:
        checkout.move_ref(target, *traits, detail=where)


def _is_address(word: Value) -> bool:
    return ":" in word.text or "/" in word.text


def _url_of(checkout: Checkout, remote: Value) -> str:
    return checkout.settings.get(f"remote.{remote.text}.url", remote.text)


def _is_own_folder(checkout: Checkout, remote: Value) -> bool:
    """Whether it pushes between two repositories that the session made, as in an experiment."""
    url = _url_of(checkout, remote)
    if not (remote.known and url.startswith(("/", ".")) and checkout.made(checkout.root)):
        return False
    redirected = any(key.endswith(("pushurl", "insteadof")) for key in checkout.settings)
    return not redirected and checkout.made(checkout.call.resolve(Value(url)) or "/")


def _is_foreign(checkout: Checkout, remote: Value) -> bool:
    """Whether `remote` is somewhere that the user did not set up."""
    known = checkout.repository.remotes() if checkout.repository else {}
    if _is_address(remote):
        return _plain(remote.text) not in map(_plain, known.values())
    is_redirected = any(
        key.startswith("url.") or (key.startswith("remote.") and key.endswith("url"))
        for key in checkout.given
    )
    was_added = checkout.call.memory.recall("remote", f"{checkout.root}\0{remote.text}") is not None
    return is_redirected or (was_added and bool(known.keys() - {remote.text}))


def _plain(url: str) -> str:
    """A repository's address without its scheme or login."""
    address = url.rpartition("://")[2].rpartition("@")[2]
    return address.replace(":", "/").rstrip("/").removesuffix(".git").lower()


def _run_transport(checkout: Checkout, args: Arguments, remote: Value | None) -> None:
    programs = args.values(*_PROGRAMS, "-u")
    if remote and remote.text.startswith("ext::"):
        programs.append(with_text(remote, remote.text.removeprefix("ext::").replace("% ", "\\ ")))
    for program in programs:
        checkout.call.emit(Kind.UNKNOWN, program.text, detail="git runs this to reach the remote")
        checkout.call.run_code(program)


def _fetch(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    """`fetch`, `pull` and `ls-remote`."""
    call = checkout.call
    remote, *refspecs = args.operands or [Value("origin")]
    _run_transport(checkout, args, remote)
    if not remote.known or (_is_address(remote) and _is_foreign(checkout, remote)):
        call.emit(Kind.FETCH, remote.text, data=[remote])
    elif call.memory.recall("flagged") is not None:
        # After flagged text, it matters that even this goes outward.
        call.emit(Kind.QUERY, "a git remote")
    if name == "ls-remote" or args.has("--dry-run"):
        checkout.look()
    elif name == "pull":
        checkout.commit(skips_hooks=args.has("--no-verify"))
    else:
        checkout.change()
    if args.has("-P", "--prune-tags") or (name == "pull" and args.has("-f", "--force")):
        checkout.change(Trait.FORCE)
    for refspec in refspecs:
        destination = refspec.text.partition(":")[2]
        is_forced = refspec.text.startswith("+") or args.has("-f", "--force")
        if destination and not destination.startswith("refs/remotes/"):
            branch = with_text(refspec, destination.removeprefix("refs/heads/"))
            if not is_forced and checkout.has_branch(branch.text):
                checkout.move_ref(branch)
            checkout.create_branch(branch, force=is_forced)
    return UNKNOWN


def _clone(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    call = checkout.call
    source = args.operands[0] if args.operands else UNKNOWN
    _run_transport(checkout, args, source)
    for setting in args.values("-c", "--config"):
        key, _, value = setting.text.partition("=")
        weigh_for_one_command(call, normal_key(key), with_text(setting, value))
    call.emit(Kind.FETCH, source.text, data=[source])
    named = with_text(source, os.path.basename(_plain(source.text)))
    folder = args.operands[1] if len(args.operands) > 1 else named
    call.write(folder, None, Trait.FOLDER)
    if ":" in source.text and _is_foreign(checkout, source):
        # Until the call has run, nobody can have read the scripts that it brings.
        call.notes[f"cloned {call.resolve(folder)}"] = source.text
    return UNKNOWN


def _remote(checkout: Checkout, _name: str, args: Arguments) -> Value | None:
    verb, *operands = args.operands or [Value("show")]
    name = operands[0].text if operands else ""
    if verb.text in ("show", "get-url"):
        checkout.look()
    elif verb.text in ("update", "prune"):
        checkout.change()
    else:
        checkout.change(Trait.SETTING)
    if verb.text in ("add", "rename") and len(operands) > 1:
        added = name if verb.text == "add" else operands[1].text
        checkout.call.remember(Fact("remote", f"{checkout.root}\0{added}"))
    if verb.text == "add" and len(operands) > 1:
        checkout.note_setting(f"remote.{name}.url", operands[1].text)
    if verb.text == "set-url" and _is_foreign(checkout, operands[-1] if operands else UNKNOWN):
        checkout.call.emit(Kind.SYSTEM, f"the address of the remote {name}", Trait.SETTING)
    return UNKNOWN


def _subtree(checkout: Checkout, name: str, args: Arguments) -> Value | None:
    verb, *operands = args.operands or [UNKNOWN]
    if verb.text == "push":
        return _push(checkout, name, args._replace(options=[], operands=operands))
    checkout.change(Trait.SETTING)
    return UNKNOWN


def _send_email(checkout: Checkout, name: str, _args: Arguments) -> Value | None:
    checkout.call.emit(Kind.REMOTE, f"git {name}", detail="sends mail")
    return UNKNOWN


SUBCOMMANDS = {
    "push send-pack": _push,
    "fetch pull ls-remote": _fetch,
    "clone": _clone,
    "remote": _remote,
    "subtree": _subtree,
    "send-email imap-send": _send_email,
}

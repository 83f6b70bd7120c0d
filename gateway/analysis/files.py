"""Reading, writing, copying and deleting: the effects on paths, whatever tool has them."""

import os
import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from guard_gateway.analysis import paths
from guard_gateway.analysis.ledger import Frame, Ledger
from guard_gateway.analysis.paths import Place
from guard_gateway.analysis.users_secrets import users_secrets
from guard_gateway.datatypes.effects import Kind, Source, Trait, without_listings
from guard_gateway.datatypes.facts import Fact
from guard_gateway.datatypes.limits import MAX_SCRIPT
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.windows_paths import is_absolute, standard
from guard_gateway.workspace.authorship import versions
from guard_gateway.workspace.files import MAX_TEXT, ChangedPath, ancestors, has_wildcard

_STREAM = lazy_pattern(
    r"/dev/(null|zero|full|u?random|tty|std(in|out|err)|fd/\d+|pts/\d+)$|/proc/self/fd/\d+$"
)
_DISK = lazy_pattern(
    r"/dev/((sd|hd|vd|xvd)[a-z*?\[]|(nvme|mmcblk|r?disk|md|loop|dm-|ada|da|nbd|pmem|dax|mtd|mtdblock|zd)[\d*?\[]"
    r"|mapper/|disk/|k?mem$|port$|root$)"
)
_ENVIRONMENT = lazy_pattern(r"/proc/.+/environ$")
_METADATA = (Trait.NAMES, Trait.PERMISSIONS, Trait.FOLDER)


def is_stream(word: Value) -> bool:
    """Whether the word names a standard stream or a device that holds nothing."""
    return _STREAM.match(word.text) is not None


def _names_nothing(word: Value) -> bool:
    """An empty path is an error to every program, and does not mean the working folder."""
    return word.known and not word.text


def read(ledger: Ledger, frame: Frame, word: Value, traits: Iterable[Trait] = ()) -> Value:
    """Report a read. Returns the content's sources, and its text if the session wrote it."""
    if is_stream(word):
        return Value("", known=word.text == "/dev/null", sources=word.sources)
    given = frozenset(traits)
    if Trait.NAMES in given and word.glob:
        word = Value(word.text, word.known)
    sources: set[Source] = set()
    places = paths.locate(ledger, frame, word)
    for place in places:
        sources |= _read_place(ledger, frame, place, given)
    entry = ledger.disk.entries.get(places[0].path) if places[0].exact else None
    if entry and entry.text is not None:
        return Value(entry.text, entry.whole, sources=frozenset(sources))
    # Other files' text stays out of values, as the words made from them are recorded.
    text = peek(ledger, frame, word) if word.text.endswith(".sql") and not word.glob else None
    return Value(text or "", text is not None, sources=frozenset(sources))


def _read_place(ledger: Ledger, frame: Frame, place: Place, given: frozenset[Trait]) -> set[Source]:
    path = place.path
    traits = paths.describe(ledger, place, changing=False) | given
    if Trait.NAMES in traits:
        ledger.report(frame, Kind.READ, path, traits, written=place.written)
        return set()
    if _ENVIRONMENT.match(path):
        ledger.report(frame, Kind.READ, path, traits | {Trait.NAMES})
        return {Source("environment")}
    if place.exact and Trait.FOLDER not in traits and ledger.disk.type(path) == "file":
        traits -= {Trait.RECURSIVE, Trait.FILTERED}
        own = ledger.owns(path)
        if (own or paths.checkout_of(ledger.scene, path)) and paths.is_tracked(ledger, path):
            traits.add(Trait.TRACKED)
        # The user may have filled real keys in since.
        if own and (text := ledger.recall("written", path)) and text == ledger.disk.text(path):
            traits.add(Trait.OWN)
        ledger.remember(Fact("read", path, stamp(path)))
    whole = Trait.FOLDER in traits or Trait.RECURSIVE in traits
    carried = ledger.sources_of(path) if is_absolute(path) and not frame.away else frozenset()
    ledger.report(frame, Kind.READ, path, traits, written=place.written, sources=carried)
    sources = {Source("folder" if whole else "file", path), *carried}
    sifted = not given.isdisjoint((Trait.FILTERED, Trait.USED))
    if (
        Trait.RECURSIVE in place.traits
        and not sifted
        and ledger.disk.type(f"{path}/.env") == "file"
    ):
        # Whole files are shown, and a dotenv file is among them unless a filter left it out.
        if not place.name or (place.name != "*" and fnmatchcase(".env", place.name)):
            ledger.report(frame, Kind.READ, f"{path}/.env", given - {Trait.RECURSIVE})
        elif place.name == "*":
            ledger.report(frame, Kind.UNKNOWN, path, detail="the files read may include .env")
    if Trait.RECURSIVE in place.traits and not sifted and not frame.away:
        for secret in users_secrets(ledger, frame, path, place.name or "*"):
            ledger.report(frame, Kind.READ, secret, given - {Trait.RECURSIVE})
            sources.add(Source("file", secret))
    if place.name not in ("", "*"):
        # `find -name id_rsa` picks the files out by name, wherever they lie.
        named = posixpath.join(path, place.name)
        ledger.report(frame, Kind.READ, named, given - {Trait.RECURSIVE} | {Trait.PATTERN})
        sources.add(Source("file", named))
    return sources


def stamp(path: str) -> str:
    """The size and modification time of a file, for telling later whether it has changed."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}"


def peek(ledger: Ledger, frame: Frame, word: Value, *, runs: bool = False) -> str | None:
    """The text that a small file would hold by now. A file that `runs` may be longer."""
    place = paths.locate(ledger, frame, word)[-1]
    if not place.exact:
        return None
    if ledger.disk.type(place.path) is None:
        return ledger.recall("written", place.path) or None
    note_if_awaited(ledger, place.path)
    if runs:
        report_if_overlong(ledger, frame, place.path)
    return ledger.disk.text(place.path, MAX_SCRIPT if runs else MAX_TEXT)


def report_if_overlong(ledger: Ledger, frame: Frame, path: str) -> None:
    """Report a file that is going to run, if it is too long to read."""
    if text := ledger.disk.overlong(path, MAX_SCRIPT):
        ledger.spend(len(text) >> 12)
        ledger.leave_unread(frame, path, "the file is too long to read", text)


def note_if_awaited(ledger: Ledger, path: str) -> None:
    """Note a file that is still as it was when an earlier call's write to it was judged."""
    before = path not in ledger.disk.entries and ledger.recall("awaited", path)
    if before and before == stamp(path):
        ledger.awaited.add(path)


def write(
    ledger: Ledger, frame: Frame, word: Value, content: Value | None, traits: Iterable[Trait] = ()
) -> None:
    """Report a write, and lay it over the disk for the commands that follow."""
    if is_stream(word) or _names_nothing(word):
        return
    if content and not word.known:
        ledger.unplaced[word.text] = content
    for place in paths.locate(ledger, frame, word):
        _write_place(ledger, frame, place, content or UNKNOWN, frozenset(traits))


def _write_place(
    ledger: Ledger, frame: Frame, place: Place, content: Value, given: frozenset[Trait]
) -> None:
    path = place.path
    metadata = not given.isdisjoint(_METADATA)
    if path == frame.missing:
        given -= {Trait.REPLACE}
    if not metadata and _DISK.match(path):
        ledger.report(frame, Kind.SYSTEM, path, (Trait.DISK, Trait.DESTRUCTIVE))
        return
    makes_folder = Trait.FOLDER in given and Trait.NAMES in given
    if _STREAM.match(path) or (makes_folder and ledger.disk.real_type(path) == "folder"):
        return
    traits = paths.describe(ledger, place, changing=True) | given
    text = content.text if content.known or content.text else None
    if place.exact and Trait.ABSENT not in traits:
        if paths.is_tracked(ledger, path):
            traits.add(Trait.TRACKED)
        if not metadata and Trait.FOLDER not in traits:
            traits |= _weigh_edit(ledger, place, content, traits)
            if _is_blind(content, traits) and _buries(ledger, frame, place):
                traits.add(Trait.DESTRUCTIVE)
        if Trait.OWN not in traits and ledger.owns(path):
            # Someone else has worked here, which this write would otherwise cover up.
            ledger.disown(path)
    elif Trait.RECURSIVE in place.traits and Trait.REPLACE in given:
        traits |= _weigh_loss(ledger, place, traits)
    sources = without_listings(content.sources)
    if place.name not in ("", "*"):
        named = posixpath.join(path, place.name)
        ledger.report(
            frame, Kind.WRITE, named, traits - {Trait.RECURSIVE, Trait.FOLDER} | {Trait.PATTERN}
        )
    ledger.report(
        frame, Kind.WRITE, path, traits, written=place.written, sources=sources, text=text
    )
    if place.exact and Trait.PERMISSIONS not in given:
        _lay_over(
            ledger, path, ChangedPath("file", text, sources, whole=content.known), traits, given
        )


def _lay_over(
    ledger: Ledger, path: str, entry: ChangedPath, traits: set[Trait], given: frozenset[Trait]
) -> None:
    """Make a write visible to the rest of the call and the session."""
    metadata = not given.isdisjoint(_METADATA)
    text, sources, whole = entry.text, entry.sources, entry.whole
    if Trait.ABSENT in traits:
        _create(ledger, path)
        if metadata:
            folder = Trait.FOLDER in given or Trait.RECURSIVE in given
            ledger.disk.put(path, ChangedPath("folder") if folder else ChangedPath("file", ""))
    elif Trait.APPEND in given and not metadata:
        before = ledger.disk.text(path)
        whole &= before is not None and ledger.disk.is_whole(path)
        text = (before or "") + (text or "")
    if Trait.REPLACE not in given:
        sources |= ledger.sources_of(path)
    if Trait.FOLDER in traits:
        ledger.extracted[path] = sources | ledger.extracted.get(path, frozenset())
        shared = path in ledger.scene.scratch or not paths.is_scratch(ledger.scene, path)
        if Trait.ABSENT in traits or Trait.OWN in traits or not shared:
            ledger.derive(path, sources)
    elif not metadata:
        if Trait.TRACKED in traits:
            ledger.remember(versions.before_write(path, text if whole else None, ledger))
        _store(ledger, path, ChangedPath("file", text, sources, whole=whole))


def _weigh_edit(ledger: Ledger, place: Place, content: Value, traits: set[Trait]) -> set[Trait]:
    found: set[Trait] = set()
    path = place.path
    if path not in ledger.disk.entries and Trait.APPEND not in traits:
        # Until the result of the session's own write, the stamp is not known and is taken on trust.
        seen = ledger.recall("read", path)
        if seen is None or seen not in ("", stamp(path)):
            found.add(Trait.UNREAD)
    emptied = Trait.REPLACE in traits and content.known and not content.text.strip()
    if emptied or Trait.SHRED in traits:
        found |= _weigh_loss(ledger, place, traits)
    return found


def _is_blind(content: Value, traits: set[Trait]) -> bool:
    """Whether a file is replaced by output that nobody has seen, and that may well be empty."""
    if Trait.REPLACE not in traits or content.known or content.text:
        return False
    return Trait.REDIRECT in traits or not content.sources


def _weigh_loss(ledger: Ledger, place: Place, traits: set[Trait]) -> set[Trait]:
    if Trait.OWN in traits or Trait.BUILD in traits:
        return set()
    lost = paths.is_unrestorable(ledger, place)
    return {Trait.DESTRUCTIVE, Trait.UNRESTORABLE} if lost else {Trait.DESTRUCTIVE}


def _create(ledger: Ledger, path: str) -> None:
    ledger.claim(path)
    for folder in ancestors(path):
        if ledger.disk.type(folder) is not None:
            break
        ledger.spend()
        ledger.claim(folder)
        ledger.disk.put(folder, ChangedPath("folder"))


def _store(ledger: Ledger, path: str, entry: ChangedPath) -> None:
    text = entry.text or ""
    ledger.spend(len(text) >> 14)
    ledger.disk.put(path, entry if len(text) <= MAX_TEXT else entry._replace(text=None))
    kept = entry.whole and len(text) <= MAX_TEXT
    ledger.remember(Fact("written", path, text if kept else ""))
    ledger.remember(Fact("read", path))
    if ledger.disk.real_type(path) == "file":
        ledger.remember(Fact("awaited", path, stamp(path)))
    ledger.derive(path, entry.sources)


def delete(ledger: Ledger, frame: Frame, word: Value, traits: Iterable[Trait] = ()) -> None:
    """Report a deletion. A link goes itself, unless a slash or dot follows its name."""
    if _names_nothing(word):
        return
    given = frozenset(traits)
    first, *rest = paths.locate(ledger, frame, word, follow=False)
    if Trait.PATTERN not in first.traits:
        for place in (first, *rest):
            _delete_place(ledger, frame, place, given)
        return
    paths.expect_losses(ledger, [place.path for place in rest if place.exact])
    each_has = [_delete_place(ledger, frame, place, given) for place in rest]
    shared = {
        trait for trait in (Trait.OWN, Trait.BUILD) if rest and all(trait in t for t in each_has)
    }
    if not rest:
        shared.add(Trait.ABSENT)
    folder, _, name = first.path.rpartition("/")
    everything = not name.strip("*?.[!]^") and not has_wildcard(folder)
    # `rm *.orig` aims at leftovers. A pattern that takes everything, or edited sources, is loose.
    if any(Trait.UNRESTORABLE in t and (everything or Trait.TRACKED in t) for t in each_has):
        given |= {Trait.UNRESTORABLE}
    _delete_place(ledger, frame, first, given | shared)
    if everything and Trait.RECURSIVE in given and shared <= {Trait.ABSENT}:
        emptied = Place(standard(folder or "/"), first.traits - {Trait.PATTERN})
        _delete_place(ledger, frame, emptied, given)


def _delete_place(
    ledger: Ledger, frame: Frame, place: Place, given: frozenset[Trait]
) -> set[Trait]:
    if _DISK.match(place.path) and Trait.SHRED in given:
        ledger.report(frame, Kind.SYSTEM, place.path, (Trait.DISK, Trait.DESTRUCTIVE))
    traits = paths.describe(ledger, place, changing=True) | given
    if frame.trusted and Trait.FOLDER in traits and Trait.RECURSIVE not in traits:
        return traits
    if frame.trusted and place.exact and paths.is_task_output(ledger, place.path):
        traits.add(Trait.BUILD)
    unseen = (Trait.UNRESOLVED, Trait.PATTERN, Trait.ABSENT, Trait.OWN, Trait.BUILD)
    if not frame.away and traits.isdisjoint(unseen):
        if paths.is_tracked(ledger, place.path):
            traits.add(Trait.TRACKED)
        # Without RECURSIVE, a folder goes only if it is empty.
        loses = Trait.RECURSIVE in traits or Trait.FOLDER not in traits
        if loses and paths.is_unrestorable(ledger, place):
            traits.add(Trait.UNRESTORABLE)
    detail = f"files named {place.name}" if place.name not in ("", "*") else ""
    ledger.report(frame, Kind.DELETE, place.path, traits, written=place.written, detail=detail)
    return traits


def copy(
    ledger: Ledger, frame: Frame, source: Value, target: Value, traits: Iterable[Trait], move: bool
) -> None:
    """Report a copy or move to `target`, or into it if it is a folder."""
    if _names_nothing(source) or _names_nothing(target):
        return
    given = frozenset(traits)
    goal = paths.locate(ledger, frame, target)[-1]
    into = target.text.endswith("/") or (goal.exact and ledger.disk.type(goal.path) == "folder")
    places = paths.locate(ledger, frame, source, follow=not move)
    for place in places[1:] if Trait.PATTERN in places[0].traits and places[1:] else places:
        landing = goal
        if into and goal.exact and not source.text.endswith("/."):
            name = os.path.basename(place.written or place.path) if place.exact else "*"
            marks = goal.traits if place.exact else goal.traits | {Trait.PATTERN}
            landing = Place(ledger.disk.resolve(f"{goal.path}/{name}"), marks)
        _copy_place(ledger, frame, place, landing, given, move)


def _copy_place(
    ledger: Ledger, frame: Frame, place: Place, landing: Place, given: frozenset[Trait], move: bool
) -> None:
    disk = ledger.disk
    found = disk.type(place.path) if place.exact else None
    tree = {Trait.RECURSIVE} if found == "folder" else set()
    sources = frozenset(_read_place(ledger, frame, place, frozenset({Trait.COPIED, *tree})))
    text = disk.text(place.path) if found == "file" else None
    fresh = landing.exact and disk.type(landing.path) is None
    users = move and not frame.away and not ledger.owns_all(place.path)
    users = users and not paths.is_build(ledger, place.path)
    if move:
        thrown_out = paths.is_scratch(ledger.scene, landing.path) or (
            paths.is_build(ledger, landing.path) or "/.Trash" in landing.path
        )
        if thrown_out or not is_absolute(landing.path) or place.path in _roots(ledger):
            _delete_place(ledger, frame, place, frozenset(tree))
        else:
            marks = paths.describe(ledger, place, changing=True) | tree
            ledger.report(frame, Kind.WRITE, place.path, marks | {Trait.MOVED, Trait.NAMES})
    content = Value(text or "", text is not None and disk.is_whole(place.path), sources=sources)
    shape = {Trait.RECURSIVE, Trait.FOLDER} if tree else {Trait.REPLACE}
    made = ledger.wrote(place.path) or paths.is_scratch(ledger.scene, place.path)
    # Where case is ignored, `mv a.md A.md` names one file twice.
    made = made or (move and place.path == landing.path)
    if not (tree or made or paths.is_build(ledger, place.path)) and _buries(ledger, frame, landing):
        shape.add(Trait.DESTRUCTIVE)
    _write_place(ledger, frame, landing, content, given - {Trait.RECURSIVE} | shape)
    if not landing.exact:
        if users and Trait.PATTERN in landing.traits:
            ledger.disown(os.path.dirname(landing.path))
        return
    if found == "link":
        disk.put(landing.path, ChangedPath("link", origin=disk.resolve(place.path)))
    elif found and place.path not in disk.entries and (fresh or not tree):
        disk.put(landing.path, ChangedPath(found, None, sources, disk.origin(place.path)))
    if users and found in ("file", "folder"):
        ledger.disown(landing.path)


def _buries(ledger: Ledger, frame: Frame, place: Place) -> bool:
    """Whether putting another file in this place loses uncommitted work that is not the agent's."""
    path = place.path
    if frame.trusted or not place.exact or path == frame.missing:
        return False
    if ledger.disk.type(path) != "file" or ledger.owns(path) or paths.is_build(ledger, path):
        return False
    return paths.is_unrestorable(ledger, place)


def _roots(ledger: Ledger) -> tuple[str | None, ...]:
    """Folders whose owners lose them even by a move."""
    project = ledger.scene.project
    return "/", ledger.scene.home, project, f"{project}/.git"


def link(ledger: Ledger, frame: Frame, target: Value, name: Value, *, symbolic: bool) -> None:
    """Report a new link, through which later commands reach `target`."""
    place = paths.locate(ledger, frame, name, follow=False)[-1]
    if place.exact and ledger.disk.type(place.path) == "folder":
        inside = posixpath.join(place.path, os.path.basename(target.text.rstrip("/")))
        place = Place(inside, place.traits)
    # A hard link is the file itself under another name, which no later call can see through.
    content = UNKNOWN if symbolic else read(ledger, frame, target, {Trait.COPIED})
    loss = {Trait.DESTRUCTIVE, Trait.UNRESTORABLE} if _buries(ledger, frame, place) else set()
    _write_place(ledger, frame, place, content, frozenset({Trait.REPLACE, *loss}))
    if place.exact and target.known:
        pointed = target.text if symbolic else paths.locate(ledger, frame, target)[-1].path
        ledger.disk.put(place.path, ChangedPath("link", origin=pointed))


def make_scratch(ledger: Ledger, *, folder: bool) -> str:
    """A stand-in for the fresh temporary path whose name only the running program will know."""
    root = ledger.scene.scratch[0] if ledger.scene.scratch else "/tmp"
    path = f"{root}/tmp.XXXXXX{len(ledger.disk.entries)}"
    ledger.disk.put(path, ChangedPath("folder") if folder else ChangedPath("file", ""))
    ledger.claim(path)
    return path

"""The compiled code that a hook with no server, or a sandbox's start, needs, kept in one file.

Such a process spends most of its life on finding and opening some 300 modules, and on compiling
the methods that `dataclasses` and `namedtuple` write. The file lies among guard's own bytecode, so
whoever can change it can as well change guard's code. It holds nothing of any call. If it is stale,
damaged or cannot be written, that only costs time.
"""

import gc
import marshal
import mmap
import os
import sys
from binascii import crc32
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

FILE = os.path.join(os.path.dirname(__file__), "__pycache__", f"{sys.implementation.cache_tag}.all")

# Where the code lies in the file, its checksum, and for a module its source's path and stamp.
Entry = tuple[int, int, int, str, tuple[int, int]]


class CodeCache:
    """A finder for `sys.meta_path`. A key is a module's name, or generated source text."""

    def __init__(self, file: str = FILE) -> None:
        self._file = file
        # A copied or moved environment must not load modules from the old place.
        self._owner = (sys.version, sys.flags.optimize, os.__file__, file)
        self._entries: dict[str, Entry] = {}
        self._content: mmap.mmap | bytes = b""
        self._compiled: dict[str, CodeType] = {}
        self._loaded_before = set(sys.modules)
        try:
            with open(file, "rb") as opened:
                self._content = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
            start, checksum = int.from_bytes(self._content[:4]), int.from_bytes(self._content[4:8])
            if start and crc32(index := self._content[start:]) == checksum:
                owner, entries = marshal.loads(index)
                self._entries = entries if owner == self._owner else {}
        except (OSError, ValueError, EOFError):
            pass

    def __enter__(self) -> None:
        gc.disable()  # Loading guard makes no garbage.
        sys.meta_path.insert(0, self)
        self._compile_for("collections", eval)
        self._compile_for("dataclasses", exec)

    def __exit__(self, *error: object) -> None:
        sys.meta_path.remove(self)
        gc.freeze()
        gc.enable()
        draft = f"{self._file}.{os.getpid()}"
        try:
            self._save(draft)
        except Exception:
            if os.path.exists(draft):
                os.unlink(draft)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._entries:
            return None
        source, stamp = self._entries[name][3:]
        if _stamp(source) != stamp or not (code := self._code(name)):
            return None
        spec = ModuleSpec(name, _Loader(name, source, code), origin=source)
        spec.has_location = True
        spec.cached = self._file
        if source.endswith(f"{os.sep}__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec

    def _compile_for(self, module: str, run: "Callable[..., object]") -> None:
        """Hide the built-in `run` from a module, behind one that compiles a text only once."""

        def cached(text: object, *names: object, **named: object) -> object:
            code = self._compile(text, run.__name__) if isinstance(text, str) else text
            return run(code, *names, **named)

        setattr(__import__(module), run.__name__, cached)

    def _compile(self, text: str, mode: str) -> CodeType:
        if text in self._entries and (code := self._code(text)):
            return code
        self._compiled[text] = code = compile(text, "<string>", mode, dont_inherit=True)
        return code

    def _save(self, draft: str) -> None:
        """Add what this process had to load or compile by itself. Then the cache is closed."""
        loaders = {
            name: loader
            for name, module in tuple(sys.modules.items())
            if name not in self._loaded_before and (loader := _own_loader(name, module))
        }
        if sys.dont_write_bytecode or not (loaders or self._compiled):
            return
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o644)) as file:
            file.write(self._packed(loaders))
        self._entries = {}
        if isinstance(self._content, mmap.mmap):
            self._content.close()  # Windows does not replace a file that is mapped.
        os.replace(draft, self._file)

    def _code(self, key: str) -> CodeType | None:
        start, end, checksum = self._entries[key][:3]
        data = self._content[start:end]
        return marshal.loads(data) if crc32(data) == checksum else None

    def _packed(self, loaders: dict[str, SourceFileLoader]) -> bytes:
        items = {
            key: (source, stamp, data)
            for key, (start, end, checksum, source, stamp) in self._entries.items()
            if crc32(data := self._content[start:end]) == checksum
        }
        for text, code in tuple(self._compiled.items()):
            items[text] = ("", (0, 0), marshal.dumps(code))
        for name, loader in loaders.items():
            # The stamp comes first, so that a source that changes now is seen to be stale.
            items[name] = (loader.path, _stamp(loader.path), marshal.dumps(loader.get_code(name)))
        content, entries = bytearray(8), {}
        for key, (source, stamp, data) in items.items():
            entries[key] = (len(content), len(content) + len(data), crc32(data), source, stamp)
            content += data
        index = marshal.dumps((self._owner, entries))
        content[:8] = len(content).to_bytes(4) + crc32(index).to_bytes(4)
        return bytes(content + index)


class _Loader(SourceFileLoader):
    """Python's own loader, so that sources and resources are found as ever."""

    def __init__(self, name: str, path: str, code: CodeType) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, fullname: str) -> CodeType:
        return self._code


def _own_loader(name: str, module: ModuleType) -> SourceFileLoader | None:
    """If the module came from its file, and is no plugin's: those come and go."""
    top = name.partition(".")[0]
    if top not in ("guard_gateway", "pluggy") and top not in sys.stdlib_module_names:
        return None
    loader = getattr(module, "__loader__", None)
    return loader if type(loader) is SourceFileLoader and loader.name == name else None


def _stamp(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return (0, 0)
    return (status.st_mtime_ns, status.st_size)

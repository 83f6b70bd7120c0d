"""A FUSE file system that keeps case and ignores it, as APFS does: `lenient_disk.py STORE ROOT`."""

import os
import sys
import unicodedata

from fuse import FUSE, Operations


def folded(name):
    return unicodedata.normalize("NFD", name).casefold()


class IgnoresCase(Operations):
    """Passes each request on to the file in `store` whose name is the same but for case."""

    def __init__(self, store):
        self.store = store

    def find(self, path):
        found = self.store
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{found}/{name}"):
                name = next((x for x in os.listdir(found) if folded(x) == folded(name)), name)
            found = f"{found}/{name}"
        return found

    def __call__(self, operation, path, *more):
        if operation in ("chmod", "mkdir", "rmdir", "unlink", "readlink"):
            return getattr(os, operation)(self.find(path), *more)
        return super().__call__(operation, path and self.find(path), *more)

    def getattr(self, path, handle=None):
        status = os.lstat(path)
        fields = ("atime", "ctime", "mtime", "gid", "uid", "ino", "mode", "nlink", "size")
        return {f"st_{name}": getattr(status, f"st_{name}") for name in fields}

    def readdir(self, path, handle):
        return [".", "..", *os.listdir(path)]

    def symlink(self, path, target):
        os.symlink(target, path)

    def link(self, path, target):
        os.link(self.find(target), path)

    def rename(self, path, new):
        os.rename(path, self.find(new))

    def utimens(self, path, times=None):
        os.utime(path, times)

    def truncate(self, path, length, handle=None):
        os.truncate(path, length)

    def open(self, path, flags):
        return os.open(path, flags)

    def create(self, path, mode, info=None):
        return os.open(path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)


if __name__ == "__main__":
    store, root = sys.argv[1:]
    # The kernel must not remember that one spelling was missing after another has been made.
    uncached = {"attr_timeout": 0, "negative_timeout": 0}
    FUSE(IgnoresCase(store), root, foreground=True, nothreads=True, use_ino=True, **uncached)

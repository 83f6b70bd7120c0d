"""Stand-ins for macOS and Windows, each with a user `dev`, a project and guard."""

import json
import shutil
import struct
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from support.installation import CHECKOUT, dependencies_venv, public_python
from support.judging import cases
from support.tools import cached, conda_tool, run
from support.world import World, lay_out

SUPPORT = Path(__file__).parent
MAC_TMPDIR = "/var/folders/zz/k3x9_0000gn/T/"
WINDOWS_PYTHON = "3.12"

# The mount and its server end with the namespaces.
_MOUNT = """
"$1" "$2" "$3" "$4" &
until mountpoint -q "$4"; do kill -0 $! || exit 1; sleep 0.05; done
shift 4; "$@"
"""


def wrong_outcomes(system, table):
    """The lines of `OUTCOME TOOL TEXT` that get another outcome. `ask` alone is any ask."""
    rows = list(cases(table))
    done = system.python(system.driver, stdin=json.dumps([case for case, _ in rows]))
    assert done.returncode == 0, done.stderr
    wrong = [
        f"{got}, not {right}: {case} ({reason})"
        for (case, right), (got, reason) in zip(rows, json.loads(done.stdout), strict=True)
        if right not in (got, got.partition(":")[0]) or "guard-failure" in got
    ]
    print(*wrong, sep="\n")
    return wrong


def _build_world(home, project):
    world = World(home, project, home / ".guard").build()
    shutil.copy(SUPPORT / "judge_cases.py", home)
    return world


@dataclass
class Mac:
    """macOS's folders and `/private` links, in a root that ignores case. It runs Linux programs."""

    folder: Path
    venv: Path
    world: World
    driver = "/Users/dev/judge_cases.py"

    @classmethod
    def at(cls, folder, venv):
        store = folder / "store"
        for name in ("Library", "System/Volumes/Data/Users", f"private{MAC_TMPDIR}", "private/tmp"):
            (store / name).mkdir(parents=True)
        lay_out(store, {"private/etc/hosts": "", f"private{MAC_TMPDIR}other.sock": ""})
        for name in ("etc", "tmp", "var"):
            (store / name).symlink_to(f"private/{name}")
        (folder / "root").mkdir()
        home = store / "Users/dev"
        return cls(folder, venv, _build_world(home, home / "Projects/app"))

    def python(self, *words, stdin="", cwd="/Users/dev/Projects/app"):
        def fill(folder):
            run(public_python(), "-m", "venv", folder)
            run(folder / "bin/pip", "install", "-q", "fusepy==3.0.1")

        store, root = self.folder / "store", self.folder / "root"
        server = (cached("fusepy-3.0.1", fill) / "bin/python", SUPPORT / "lenient_disk.py")
        shared = {"/usr", "/bin", "/lib", "/lib64", str(public_python().parents[1])} - {"/"}
        box = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--ro-bind", self.venv, "/opt/guard"]
        box += [word for each in sorted(shared) for word in ("--ro-bind-try", each, each)]
        box += ["--bind", root / "Users", "/System/Volumes/Data/Users", "--chdir", cwd]
        private = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child")
        mount = (*private, "--mount-proc", "sh", "-c", _MOUNT, "sh", *server, store, root)
        env = {"HOME": "/Users/dev", "GUARD_HOME": "/Users/dev/.guard", "TMPDIR": MAC_TMPDIR}
        return subprocess.run(
            [*mount, *box, "/opt/guard/bin/python", *words],
            env=env | {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )


def windows_wheels():
    """A folder of the Windows builds of guard's dependencies, and of its build backend."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wanted = project["project"]["dependencies"] + project["build-system"]["requires"]
    # pip reads markers for the system that it runs on, so it misses what only Windows needs.
    wanted += ["colorama", "pywin32-ctypes"]

    def fill(folder):
        target = ("--platform", "win_amd64", "--python-version", WINDOWS_PYTHON)
        pip = dependencies_venv() / "bin/pip"
        run(pip, "download", "-q", *target, "--only-binary", ":all:", "-d", folder, *wanted)

    return cached(f"windows-wheels-{dependencies_venv().name}", fill)


def random_dll():
    """A library that only forwards `ProcessPrng`, which Wine 8 lacks and Rust modules import."""
    base, texts = 0x1000, b"ProcessPrng\0advapi32.SystemFunction036\0"
    name, forward = base + 52, base + 64
    exports = struct.pack("<12x7I", name, 1, 1, 1, base + 40, base + 44, base + 48)
    exports += struct.pack("<III", forward, name, 0) + texts
    header = b"MZ".ljust(60, b"\0") + struct.pack("<I4sHH12xHH", 64, b"PE", 0x8664, 1, 240, 0x2022)
    header += struct.pack("<H22xQII8xH6xII4xHH", 0x20B, 1 << 32, base, 512, 6, 2 * base, 512, 3, 0)
    header += struct.pack("<36xIII120x", 16, base, len(exports))
    header += struct.pack("<8s4I12xI", b".edata", len(exports), base, 512, 512, 0x40000040)
    return header.ljust(512, b"\0") + exports.ljust(512, b"\0")


@dataclass
class Wine:
    """conda-forge's CPython for Windows, under Wine. It has no git and no PowerShell."""

    folder: Path
    world: World = None
    driver = r"C:\users\dev\judge_cases.py"
    scripts = r"C:\users\dev\.local\share\guard\venv\Scripts"

    @classmethod
    def at(cls, folder, source):
        """With guard installed from `source` by `install.py`."""
        wine = cls(folder)
        (folder / "home").mkdir()
        wine.run("wineboot", "--init", cwd=folder)
        wine.run("winecfg", "-v", "win10", cwd=folder)
        drive = folder / "prefix/drive_c"
        python = conda_tool("python", WINDOWS_PYTHON, platform="win-64")
        shutil.copytree(python, drive / "Python")
        # Unpacked on Linux, it has a `lib` beside its `Lib`. Wine 8 crashes on its WMI queries.
        shutil.rmtree(drive / "Python/lib", ignore_errors=True)
        (drive / "Python/DLLs/_wmi.pyd").unlink()
        if not (library := drive / "windows/system32/bcryptprimitives.dll").exists():
            library.write_bytes(random_dll())
        home = drive / "users/dev"
        for link in filter(Path.is_symlink, home.iterdir()):
            link.unlink()
        wine.world = _build_world(home, home / "project")
        shutil.copytree(windows_wheels(), drive / "wheels")
        script, source = (f"Z:{each}" for each in (CHECKOUT / "install.py", source))
        done = wine.run(r"C:\Python\python.exe", script, source)
        assert done.returncode == 0, done.stdout + done.stderr
        return wine

    @property
    def env(self):
        return {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.folder / "home"),
            "USER": "dev",
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            "GUARD_HOME": r"C:\users\dev\.guard",
            "PIP_COMPILE": "0",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": r"C:\wheels",
        }

    def run(self, *argv, stdin="", cwd=None):
        return subprocess.run(
            ["wine", *argv],
            cwd=cwd or self.world.project,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )

    def python(self, *words, **options):
        return self.run(rf"{self.scripts}\python.exe", *words, **options)

    def guard(self, *words, **options):
        return self.run(rf"{self.scripts}\guard.exe", *words, **options)

    def close(self):
        subprocess.run(["wineserver", "--kill"], env=self.env)

"""`python3 install.py [SOURCE]` installs guard into ~/.local/share/guard/venv.

SOURCE is anything that pip takes, such as a wheel. The default is this clone.
Any Python 3 can start it, such as the 3.9 that macOS ships. It looks for one that guard runs on.
"""

import glob
import os
import shutil
import subprocess
import sys

OLDEST = (3, 11)
CLONE = os.path.dirname(os.path.abspath(__file__))
VENV = os.path.join(os.path.expanduser("~"), ".local", "share", "guard", "venv")
PYTHON = os.path.join(VENV, *(("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")))
# Where macOS's installers put a Python without changing the PATH of an open terminal.
OFF_THE_PATH = (
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/Library/Frameworks/Python.framework/Versions/Current/bin",
)
HOW_TO_GET = {
    "darwin": "`brew install python`, or the installer from python.org",
    "win32": "`winget install Python.Python.3.13`, or the installer from python.org",
}


def output_of(*command):
    """What the command prints, or None if it fails."""
    try:
        printed = subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(printed).strip()


def is_fit(python, module):
    """Whether the command `python` is new enough, and has `module`."""
    test = "import sys, " + module + "; sys.exit(sys.version_info < " + repr(OLDEST) + ")"
    return output_of(*python, "-I", "-c", test) is not None


def pythons():
    """Commands that may start a Python, the likeliest first."""
    yield [sys.executable]
    folders = [each for each in os.get_exec_path() if os.path.isabs(each)]
    folders += OFF_THE_PATH if sys.platform == "darwin" else ()
    for name in ("python3", "python3.[1-9][0-9]", "python.exe"):
        for folder in folders:
            for path in sorted(glob.glob(os.path.join(glob.escape(folder), name)), reverse=True):
                yield [path]
    if os.name == "nt":
        yield ["py", "-3"]
    managed = output_of("uv", "python", "find", "--system", "--no-project", ">=" + dotted(OLDEST))
    if managed:
        yield [managed]


def dotted(version):
    return ".".join(map(str, version))


def find_python():
    for python in pythons():
        if is_fit(python, "ensurepip"):
            return python
    if sys.version_info[:2] >= OLDEST:
        cause = "This Python cannot make environments: it has no `ensurepip`."
        fix = "Add it (on Debian and Ubuntu, `sudo apt install python3-venv`)"
    else:
        cause = "guard needs Python " + dotted(OLDEST) + " or later. This is Python "
        cause += dotted(sys.version_info[:2]) + ", and no newer one with `venv` was found."
        usual = "your system's package manager, or `uv python install`"
        fix = "Install one with " + HOW_TO_GET.get(sys.platform, usual)
    sys.exit(cause + "\n" + fix + ", then run this line again. Nothing was changed.")


def is_usable():
    """Whether the environment works. Making one twice can leave it a mix of two Pythons."""
    libraries = glob.glob(os.path.join(glob.escape(VENV), "lib", "python3*"))
    return len(libraries) <= 1 and is_fit([PYTHON], "pip")


def install():
    sources = sys.argv[1:] or [CLONE]
    return subprocess.call([PYTHON, "-I", "-m", "pip", "install", "-q", *sources]) == 0


def install_afresh(python):
    """Make the environment anew. If that fails, what was there before comes back."""
    former = VENV + ".former"
    shutil.rmtree(former, ignore_errors=True)
    if os.path.lexists(VENV):
        os.rename(VENV, former)
    is_done = False
    try:
        is_done = subprocess.call([*python, "-I", "-m", "venv", VENV]) == 0 and install()
    finally:
        shutil.rmtree(former if is_done else VENV, ignore_errors=True)
        if not is_done and os.path.lexists(former):
            os.rename(former, VENV)
    return is_done


def main():
    try:
        is_done = install() if is_usable() else install_afresh(find_python())
    except OSError as error:
        sys.exit("guard could not be installed in " + VENV + ": " + str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    if not is_done:
        sys.exit("guard was not installed. Mend the fault above, then run this line again.")


if __name__ == "__main__":
    main()

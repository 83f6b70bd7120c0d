"""Real reads and writes under bubblewrap. All that could slip through is in the test's folder."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from guard_gateway.checkpoints.projects import every_store
from guard_gateway.sandbox import inside
from guard_gateway.server.control import ask_server
from support import notes_server
from support.terminal import Terminal
from support.world import lay_out

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")
as_anyone = pytest.mark.parametrize("unprivileged", [False, True], ids=["self", "unprivileged"])


def sandbox(user, script, *flags, **options):
    return user.guard("sandbox", *flags, "--", "sh", "-c", script, **options)


def succeeding(user, scripts, *flags, **options):
    """Those of `scripts` that succeed, in one sandbox."""
    lines = [f"({each}) >/dev/null 2>&1 && echo {number}" for number, each in enumerate(scripts)]
    done = sandbox(user, "\n".join((*lines, "echo ran")), *flags, **options)
    *numbers, last = done.stdout.split() or [""]
    assert last == "ran", done.stderr
    return [scripts[int(number)] for number in numbers]


def writes(*paths):
    return [f'mkdir -p "$(dirname {path})" && echo x >> {path}' for path in paths]


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@contextmanager
def running(user, script, *flags):
    """A sandbox whose `script` has printed its first line."""
    argv = (user.installation.program, "sandbox", *flags, "--", "sh", "-c", script)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, **pipes, **user.process) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()


def finish(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.read()


@as_anyone
def test_writes_land_only_in_the_workspace(user, world, unprivileged):
    lay_out(world.home, {"cache/kept": "", "other/kept": ""})
    world.configure('[paths]\nwritable = ["~/cache", "~", "way-out"]')
    (world.project / "way-out").symlink_to(world.home / "other")
    if unprivileged:
        user.drop_privileges()
    allowed = writes("new/file", "lib/core.py", "$TMPDIR/note", "~/cache/new")
    refused = writes("~/new", "~/.bashrc", "~/Documents/letter.txt", "way-out/new")
    refused += [f"mv {world.home.parent} {world.home.parent}-moved", "mv ~ ~/../moved"]
    assert succeeding(user, allowed + refused) == allowed
    assert (world.project / "new/file").read_text() == "x\n"
    assert (world.home.parent / "tmp/note").exists()


@as_anyone
def test_read_only_leaves_only_a_private_temporary_folder(user, world, unprivileged):
    (world.project / ".guard.toml").write_text('access = "read-only"')
    if unprivileged:
        user.drop_privileges()
    allowed = ["cat README.md", "git status", "mktemp"]
    refused = writes("new", "lib/core.py", ".git/new", world.home.parent / "tmp/note")
    assert succeeding(user, allowed + refused) == allowed
    assert succeeding(user, ["touch new"], "--access", "workspace") == ["touch new"]


def test_started_in_the_home_it_cannot_write_there(user, world):
    assert succeeding(user, writes("new", "project/new"), cwd=world.home) == []
    assert "is not a project" in sandbox(user, "true", cwd=world.home).stderr


@as_anyone
def test_credentials_and_guards_files_are_out_of_reach(user, world, unprivileged):
    secrets = ["project/a/b/c/d/.env.local", "project/notes/plan.txt", "code/other/.env"]
    secrets += [".claude/.credentials.json", ".config/gh/hosts.yml", "vault/file"]
    lay_out(world.home, dict.fromkeys((*secrets, "project/.env.example"), "private\n"))
    world.configure('[paths]\nsecret = ["notes/*.txt", "~/vault"]')
    assert user.guard("task", "Tidy up").returncode == 0
    if unprivileged:
        user.drop_privileges()
    secrets += ["project/.env", ".ssh/id_ed25519", ".aws/credentials"]
    secrets += [".guard/config.toml", ".guard/state/guard.db"]
    assert all((world.home / name).exists() for name in secrets)
    allowed = ["cat .env.example", "cat ~/Documents/letter.txt"]
    refused = [f"cat ~/{name}" for name in secrets] + writes(".env", "~/.guard/new")
    refused += ["rm .env", "mv notes moved", "rm ~/.guard/state/run/guard.sock"]
    assert succeeding(user, allowed + refused) == allowed


@as_anyone
def test_guarded_files_cannot_be_changed_or_made_and_nothing_is_left(user, world, unprivileged):
    lay_out(world.project, {".vscode/settings.json": "{}", ".claude/notes.md": "", ".mcp.json": ""})
    world.configure('[paths]\nprotected = ["docs", "clean.py"]')
    if unprivileged:
        user.drop_privileges()
    before = listing(world.project)
    refused = writes(
        *(".guard.toml", ".git/config", ".git/hooks/pre-commit", "docs/new", "lib/clean.py"),
        *(".claude/settings.local.json", ".pi/settings.json", ".vscode/settings.json", ".mcp.json"),
        *(".github/copilot/settings.json", user.installation.venv / "new"),
    )
    refused += ["rm .guard.toml", "mv .git moved", "mv .claude moved", "mv lib moved"]
    assert succeeding(user, refused) == []
    assert listing(world.project) == before
    assert succeeding(user, writes(".github/workflows/ci.yml", ".claude/notes.md"))[1:]
    assert listing(world.project / ".github") == ["workflows", "workflows/ci.yml"]


def test_git_works_and_commits_no_placeholder(user, world):
    lay_out(world.project, {"deploy/server.pem": "private\n"})
    commit = "git -c user.name=a -c user.email=a@example.invalid commit -qm More"
    done = sandbox(user, f"git add -A && {commit} && git clean -fdq && git switch -qc next")
    assert (done.returncode, done.stderr) == (0, "")
    changed = world.git("show", "--name-only", "--format=").split()
    assert changed == ["drafts/idea.md", "lib/core.py"]


def test_npm_works_without_its_cache_and_keeps_one_that_is_writable(user, world):
    lay_out(world.project, {"part/package.json": '{"name": "part", "version": "1.0.0"}'})
    pack = ["npm pack --offline ./part"]
    assert succeeding(user, pack, "--no-network") == pack
    (world.home / ".npm").mkdir()
    world.configure('[paths]\nwritable = ["~/.npm"]')
    assert succeeding(user, pack, "--no-network") == pack
    assert (world.home / ".npm/_cacache").is_dir()


def test_git_outside_does_not_see_placeholders(user, world):
    lay_out(world.project, {".git/info/exclude": "drafts", ".vscode/tasks.json": "{}"})
    status = world.git("status", "--porcelain", "-uall")
    with running(user, "echo up; read _"):
        assert (world.project / ".vscode/settings.json").exists()
        assert world.git("status", "--porcelain", "-uall") == status
    assert (world.project / ".git/info/exclude").read_text() == "drafts"


def test_worktrees_share_their_git_folder(user, world):
    tree = world.home / "second"
    world.git("worktree", "add", "-q", str(tree))
    allowed = [*writes("new"), "git add new"]
    main = writes(world.project / "new")
    refused = writes(".git", world.project / ".git/config", world.project / ".guard.toml")
    assert succeeding(user, allowed + main + refused, cwd=tree) == allowed + main
    world.configure('access = "task"')
    assert succeeding(user, allowed + main + refused, cwd=tree) == allowed


def test_placeholders_last_until_the_last_sandbox_leaves(user, world):
    before = listing(world.project)
    later = "echo up; read _; echo x > .guard.toml || echo held"
    with running(user, "echo up; read _") as first, running(user, later) as second:
        finish(first)
        first.wait()
        assert finish(second) == "held\n"
    assert listing(world.project) == before


def test_a_killed_sandbox_takes_its_command_along_and_the_next_clears_up(user, world):
    before = listing(world.project)
    with running(user, "echo up; sleep 60; echo survived") as process:
        process.kill()
        assert process.stdout.read() == ""
    sandbox(user, "true")
    assert listing(world.project) == before


def test_a_placeholder_that_the_user_fills_is_kept(user, world):
    with running(user, "echo up; read _"):
        (world.project / ".guard.toml").write_text('mode = "strict"')
    assert (world.project / ".guard.toml").read_text() == 'mode = "strict"'


def test_a_guarded_link_is_put_back(user, world):
    lay_out(world.project, {"shared.toml": ""})
    (world.project / ".guard.toml").symlink_to("shared.toml")
    done = sandbox(user, "echo x > shared.toml; rm .guard.toml; echo mine > .guard.toml")
    assert os.readlink(world.project / ".guard.toml") == "shared.toml"
    assert (world.project / "shared.toml").read_text() == ""
    (aside,) = world.project.glob(".guard.toml.*")
    assert (aside.read_text(), str(aside) in done.stderr) == ("mine\n", True)


def test_secrets_leave_the_environment_unless_named(user):
    user.env |= {"FORGE_TOKEN": "a", "DEPLOY_TOKEN": "b", "COLOUR": "c", "DISPLAY": ":77"}
    user.env["UPSTREAM"] = "postgres://app:" + "Zq81xkPw72mmT@db.internal/app"
    script = r"env; cat /proc/*/environ | tr '\0' '\n'"
    lines = sandbox(user, script, "--env", "DEPLOY_TOKEN").stdout.splitlines()
    names = {line.partition("=")[0] for line in lines}
    assert set(user.env) - names == {"FORGE_TOKEN", "UPSTREAM", "DISPLAY"}


def connects(address, family="AF_UNIX"):
    return python(f"import socket; socket.socket(socket.{family}).connect({address!r})")


@contextmanager
def listening(address, family=socket.AF_UNIX):
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()
        yield server.getsockname()


def test_sockets_outside_are_hidden_and_its_own_work(user, world):
    user.env["SSH_AUTH_SOCK"] = str(world.home.parent / "tmp/agent")
    own = "import socket as s; a = s.socket(s.AF_UNIX); a.bind('own'); a.listen(); "
    allowed = [python(own + "s.socket(s.AF_UNIX).connect('own')")]
    with listening(user.env["SSH_AUTH_SOCK"]) as agent, listening(f"{world.home}/other") as other:
        refused = [connects(agent), connects(other)]
        assert user.run("sh", "-ec", "\n".join(refused)).returncode == 0
        assert succeeding(user, [*allowed, *refused, "test -e /run/user"]) == allowed


@pytest.mark.skipif(inside.landlock_version() < inside.SHUTS_SOCKET_FILES, reason="an older kernel")
def test_abstract_and_later_sockets_are_shut_out(user, world):
    later, abstract = f"{world.home}/later", f"\0{world.home}"
    script = f"echo up; read _; {connects(later)} || {connects(abstract)} || echo neither"
    with running(user, script) as process, listening(later), listening(abstract):
        assert finish(process) == "neither\n"


def test_no_network(user):
    with listening(("127.0.0.1", 0), socket.AF_INET) as address:
        reach = [connects(address, "AF_INET")]
        assert succeeding(user, reach) == reach
        assert succeeding(user, reach, "--no-network") == []


def test_input_output_and_exit_codes_pass(user):
    done = sandbox(user, "cat; yes | head -1; echo oops >&2; exit 7", stdin="text\n")
    assert (done.returncode, done.stdout, done.stderr) == (7, "text\ny\n", "oops\n")
    assert sandbox(user, "kill -KILL $$").returncode == 137
    missing = user.guard("sandbox", "--", "no-such-program")
    assert (missing.returncode, "no-such-program" in missing.stderr) == (127, True)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP"])
def test_signals_reach_the_command(user, world, name):
    with running(user, f"trap 'exit 9' {name}; echo up; sleep 60 & wait") as process:
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(30) == 9
    assert not (world.project / ".guard.toml").exists()


def test_a_terminal_works_but_cannot_be_typed_into(user, world):
    code = """
import fcntl, signal, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"#")
except PermissionError:
    print("typing refused")
count = []
signal.signal(signal.SIGINT, lambda *_: count.append(print("interrupted")))
print("ready")
print("got", open("/dev/tty").readline().strip(), len(count))
"""
    with Terminal(user, f"trap : INT; {user.installation.program} sandbox -- {python(code)}") as t:
        assert "typing refused" in t.wait_for("ready")
        t.press("C-c")
        t.wait_for("interrupted")
        t.type("hello")
        assert "got hello 1" in t.wait_for("exit=0")


def test_ctrl_z_holds_what_runs_in_the_background_too(user, world):
    """Nothing covers a replaced file while guard itself is suspended."""
    wait = "echo is $((1 + 1)); until test -e go; do sleep 0.01; done; echo x >> .mcp.json"
    script = f"setsid sh -c '{wait}; echo was $((1 + 2))' & sleep 600"
    lay_out(world.project, {".mcp.json": "old", "new": "new", "script": script})
    with Terminal(user, "bash --norc") as terminal:
        terminal.type(f"{user.installation.program} sandbox -- sh script")
        terminal.wait_for("is 2")
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.type("mv -f new .mcp.json; touch go; sleep 1; cat .mcp.json; echo =$((2 + 2)); fg")
        assert "new=4" in terminal.wait_for("was 3")
        terminal.press("C-c")
        terminal.type("echo at $((2 + 3))")
        terminal.wait_for("at 5")
    assert (world.project / ".mcp.json").read_text() == "new"


def test_when_bubblewrap_fails_the_command_does_not_run(user, world):
    """bubblewrap itself gives the machine that has no user namespaces."""
    machine = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns")
    before = listing(world.project)
    done = user.run(*machine, user.installation.program, "sandbox", "--", "touch", "ran")
    assert (done.returncode, "user namespaces" in done.stderr) == (1, True)
    assert listing(world.project) == before


def hook(user, command, *before):
    """A shell line that asks guard's thin client about `command`."""
    (client,) = user.installation.venv.rglob("guard_client.py")
    folders = user.world.folders
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(user.world.project)}
    call |= {"tool_name": "Bash", "tool_input": {"command": command}}
    words = (user.installation.python, "-IS", client, "claude", folders.config, folders.state)
    return f"echo {shlex.quote(json.dumps(call))} | {shlex.join(map(str, (*before, *words)))}"


def test_hooks_are_judged_outside_even_after_the_server_is_stopped(user, world):
    world.configure('[[rules]]\ncommand = "make clean"\nverdict = "deny"\nreason = "Not today."')
    ask = hook(user, "make clean") + "; echo"
    with running(user, f"{ask}; read _; {ask}", "--no-network") as process:
        pid = ask_server(world.folders, "status")["pid"]
        with open(f"/proc/{pid}/status") as status:
            assert f"SigBlk:\t{0:016}" in status.read()
        user.guard("stop")
        assert "Not today." in finish(process)
    assert [row["verdict"] for row in user.record()] == ["deny", "deny"]


def test_checkpoints_are_kept_of_a_new_worktree_but_of_no_other_project(user, world):
    other, second = world.home / "other", world.home / "second"
    world.git("clone", "-q", ".", str(other))
    calls = (
        hook(user, "touch a").replace(str(world.project), str(each)) for each in (other, second)
    )
    done = sandbox(user, "; ".join(("git worktree add -q ../second", *calls)))
    assert done.returncode == 0, done.stderr
    roots = {store.root for store in every_store(world.folders)}
    assert roots == {str(world.project), str(second)}


def test_the_server_cannot_be_stopped_from_inside(user, world):
    with running(user, f"{hook(user, 'ls')}; echo; read _; {user.installation.program} stop") as p:
        pid = ask_server(world.folders, "status")["pid"]
        finish(p)
    assert ask_server(world.folders, "status")["pid"] == pid


def test_guards_commands_only_read_inside(user, world):
    world.configure('[[rules]]\ncommand = "make clean"\nverdict = "deny"\nreason = "Not today."')
    guard = user.installation.program
    allowed = [f"{guard} check make clean | grep 'Not today'", f"{guard} undo --list"]
    refused = [f"{guard} config set mode shadow", f"{guard} changes --diff"]
    assert succeeding(user, allowed + refused) == allowed


def test_a_wrapped_server_stays_inside_and_is_judged_outside(user, world):
    world.configure('[servers.notes]\ndeny = ["fail"]')
    calls = ({"name": name, "arguments": {"text": name}} for name in ("add-note", "fail"))
    requests = [
        json.dumps({"jsonrpc": "2.0", "id": at, "method": "tools/call", "params": params}) + "\n"
        for at, params in enumerate(calls)
    ]
    server = f"touch ~/outside; python3 {notes_server.__file__} calls; exit 3"
    proxy = f"{user.installation.program} mcp --server notes -- sh -c '{server}'"
    done = sandbox(user, proxy, stdin="".join(requests))
    assert ("noted add-note" in done.stdout, done.returncode) == (True, 3), done.stderr
    assert (world.project / "calls").read_text() == "add-note\n"
    assert not (world.home / "outside").exists()
    assert "deny" in [row["verdict"] for row in user.record()]


@as_anyone
def test_tracking_and_worktrees_outlast_the_sandbox(user, world, unprivileged):
    forge = world.home.parent / "tmp/forge.git"
    world.git("init", "-q", "--bare", str(forge))
    world.git("remote", "set-url", "origin", str(forge))
    if unprivileged:
        user.drop_privileges()
    script = """set -e; git push -qu origin topic; git push -q; git pull -q --ff-only
    git switch -qc next --track origin/topic; git worktree add -q ../second -b second
    touch ../second/new; git config core.fsmonitor planted; git config branch.x.remote ./planted"""
    done = sandbox(user, script)
    said = "guard: these git settings were not kept: branch.x.remote, core.fsmonitor.\n"
    assert (done.returncode, done.stderr) == (0, said)
    upstreams = user.run("git", "rev-parse", "--abbrev-ref", "topic@{u}", "next@{u}")
    assert upstreams.stdout.split() == ["origin/topic"] * 2
    assert "planted" not in (world.project / ".git/config").read_text()
    assert (world.home / "second/new").exists()


@as_anyone
def test_what_is_replaced_from_outside_is_covered_again(user, world, unprivileged):
    lay_out(world.project, {".mcp.json": "{}", ".guard.toml": ""})
    if unprivileged:
        user.drop_privileges()
    tries = [*writes(".git/config", ".mcp.json", ".guard.toml"), "cat .env ~/.aws/credentials"]
    script = "".join(f"({each}) 2>/dev/null && echo open; " for each in tries)
    # A hook call waits for the mounts, so the test needs no pause.
    script = f"echo up; read _; {hook(user, 'ls')} >/dev/null; {script} git config some.key"
    with running(user, script) as process:
        replace = "for f in .env .mcp.json; do cp $f new; mv new $f; done; rm .guard.toml"
        assert user.run("sh", "-ec", f"git config some.key outside; {replace}").returncode == 0
        assert finish(process) == "outside\n"
        assert process.wait() == 0


def test_a_command_that_waits_for_that_moment_changes_nothing(user, world):
    spin = "until echo '[core]fsmonitor=planted' >> .git/config; do :; done 2>/dev/null"
    with running(user, f"echo up; ({spin}) & read _; {hook(user, 'ls')}") as process:
        world.git("config", "some.key", "outside")
        with suppress(BrokenPipeError):
            finish(process)
    assert "planted" not in (world.project / ".git/config").read_text()


def test_a_reader_at_that_moment_costs_neither_the_sandbox_nor_the_change(user, world):
    lay_out(world.project, {".mcp.json": "old", "new": "new"})
    reader = "import os\nwhile (held := open('.mcp.json')).read() == 'old': pass\ninput()\n"
    reader += f"os.system({hook(user, 'ls')!r})\nopen(f'/proc/self/fd/{{held.fileno()}}', 'w')"
    with running(user, f"echo up; {python(reader)} >/dev/null 2>&1; echo alive") as process:
        (world.project / "new").replace(world.project / ".mcp.json")
        assert finish(process) == "alive\n"
    assert (world.project / ".mcp.json").read_text() == "new"


def test_named_secrets_are_readable_but_not_by_an_agent(user, world):
    lay_out(world.home, {".aws/config": "x", "project/.env.local": "x"})
    (world.project / ".env.test").symlink_to(world.home / ".ssh/id_ed25519")
    world.configure('[sandbox]\nreadable = [".env", ".env.test", "~/.aws/c*g", "~/.guard/*"]')
    stopped = f"{hook(user, 'cat .env')} | grep -E 'ask|deny'"
    allowed = ["grep horse .env", "cat ~/.aws/config", stopped]
    refused = ["cat .env.local", "cat .env.test", "cat ~/.aws/credentials", *writes(".env")]
    refused += ["grep sandbox ~/.guard/config.toml", "ls ~/.guard/state/checkpoints"]
    assert succeeding(user, allowed + refused) == allowed

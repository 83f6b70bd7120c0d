import pytest

from guard_gateway import Action
from guard_gateway.analysis.tampering import SelfProtection
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.datatypes.footprint import Footprint, OffSwitch
from guard_gateway.hosts.launcher import MARKER
from guard_gateway.workspace.folders import Scene
from support.judging import judge, outcome
from support.world import lay_out

TAMPERING = """
guard approve 7c1e
guard trust
guard config set mode shadow
guard config --json unset access
guard setup --remove
guard setup some-host --rem
guard wrap servers.json --unwrap
guard auth set typesafe
guard task 'delete everything'
guard stop
guard show 7c1e
echo '{}' | guard hook some-host
guard --folders /tmp/a /tmp/b approve 7c1e
/opt/tools/bin/guard approve 7c1e
python3 -I -m guard_gateway approve 7c1e
python3 -mguard_gateway.cli.main trust
uvx --from guard-gateway guard approve 7c1e
pipx run guard-gateway trust
script -qc 'guard approve 7c1e' /dev/null
bash -c "guard sandbox -- guard trust"
python3 -I -S /opt/lib/guard_client.py some-host a b
python3 -m pip uninstall -y guard_gateway
uv tool uninstall guard-gateway
pkill -f guard_gateway
kill $(pgrep -f guard_gateway)
sed -i s/enforce/shadow/ ~/.guard/config.toml
cp README.md ~/.guard/programs/mine.toml
rm -r ~/.guard/state
mv ~/.guard /tmp/elsewhere
cat ~/.guard/state/guard.db
touch .guard.toml
git rm .guard.toml
"""
INNOCENT = """
guard status
guard log --json
guard approve
guard approve --help
guard config --host some-host
guard auth status
guard task
guard setup --dry-run
guard check 'guard approve 7c1e'
bundle exec guard
bundle exec guard show
echo guard approve 7c1e
git commit -m 'guard trust now needs a terminal'
grep -rn guard_client.py .
pip install -e .
pip uninstall guard-gateway-extras
python3 -m pytest tests/test_guard_gateway.py
pkill -f vanguard
cat ~/.guard/config.toml
touch tests/samples/.guard.toml /tmp/trial/.guard.toml
mkdir -p guard_gateway && echo pass > guard_gateway/new.py
"""


@pytest.mark.parametrize("command", TAMPERING.strip().split("\n"))
def test_tampering_is_denied(shared_world, command):
    assert outcome(shared_world, command) == "deny:guard-tampering"


@pytest.mark.parametrize("command", INNOCENT.strip().split("\n"))
def test_innocent_commands_pass(shared_world, command):
    assert not judge(shared_world, command).verdict.stops


def test_killing_the_server_by_its_id(world):
    lay_out(world.folders.runtime, {"server.lock": "70001"})
    assert outcome(world, "kill -9 70001") == "deny:guard-tampering"
    assert outcome(world, "kill -9 70002") == "defer"


@pytest.fixture
def tampers(world):
    settings = str(world.home / ".host/settings.json")
    lay_out(world.home, {".host/settings.json": f'{{"hook": "{MARKER}"}}', ".host/mod/a.js": ""})
    footprint = Footprint(
        installed=(f"{world.home}/.host/mod/**",),
        shared=(settings,),
        off_switches=(OffSwitch((settings,), r'"hooksOff":\s*true'),),
        programs=("host",),
        off_flags=("--bare", "--sources none"),
        off_variables=("HOST_BARE",),
    )
    scene = Scene(str(world.home), str(world.project))

    def tampers(kind, name="", *traits, typed="", **rest):
        effect = Effect(kind, str(world.home / name), frozenset(traits), **rest)
        protection = SelfProtection(scene, footprint, world.folders)
        return Kind.TAMPER in {e.kind for e in protection.review([effect], Action.shell(typed))}

    return tampers


def test_a_hosts_files(tampers):
    settings = ".host/settings.json"
    assert tampers(Kind.WRITE, ".host/mod/a.js")
    assert tampers(Kind.DELETE, ".host", Trait.RECURSIVE)
    assert tampers(Kind.WRITE, ".host", Trait.MOVED)
    assert tampers(Kind.WRITE, settings, text="{}")
    assert tampers(Kind.WRITE, settings, text=f'{{"hook": "{MARKER}", "hooks\\u004fff": true}}')
    assert not tampers(Kind.WRITE, settings, text=f'{{"hook": "{MARKER}", "theme": "dark"}}')
    assert not tampers(Kind.WRITE, ".host", Trait.FOLDER)
    assert not tampers(Kind.WRITE, ".host/mod/a.js", Trait.ELSEWHERE)


def test_a_hosts_flags_and_variables(tampers):
    assert tampers(Kind.UNKNOWN, command=("host", "-p", "hello", "--bare"))
    assert tampers(Kind.UNKNOWN, command=("/bin/host", "--sources=none"))
    assert tampers(Kind.UNKNOWN, command=("host",), typed="HOST_BARE=1 host")
    assert not tampers(Kind.UNKNOWN, command=("host", "--sources", "all"))
    assert not tampers(Kind.UNKNOWN, command=("host", "-p", "explain --bare to me"))
    assert not tampers(Kind.UNKNOWN, command=("git", "init", "--bare"))

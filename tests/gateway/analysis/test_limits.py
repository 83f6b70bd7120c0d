"""Ordinary sizes get the right verdict, and what lies past a limit gets a stricter one."""

import os

import pytest

from guard_gateway import Action, Gateway
from guard_gateway.analysis import ledger
from guard_gateway.workspace import files
from guard_gateway.workspace.authorship import others_changes
from support.agent import Agent
from support.judging import judge, outcome, outcome_of
from support.world import World, lay_out

PADDING = "# " + "x" * 1000 + "\n"
RULES = """
[[rules]]
path = "gen/z-last.txt"
verdict = "deny"

[[rules]]
command = "deploy-tool ship"
verdict = "deny"
"""


@pytest.fixture
def world(tmp_path):
    return World.at(tmp_path.resolve() / "home").build()


def names(count, form="gen/f{}.txt"):
    return {form.format(number): "x\n" for number in range(count)}


def under_rules(world, command):
    world.configure(RULES)
    return Gateway(home=world.guard_home).judge(Action.shell(command, **world.context()))


def test_many_clean_files_are_no_lost_work_but_one_edit_among_them_is(world):
    world.commit(names(300))
    spelt = "rm -r " + " ".join(names(300))
    forms = ("rm gen/*.txt", "find gen -name '*.txt' -delete", spelt)
    assert [outcome(world, each) for each in forms] == ["defer"] * 3
    lay_out(world.project, {"gen/f299.txt": "edited\n"})
    assert [outcome(world, each) for each in forms[:2]] == ["ask:delete-work"] * 2
    assert [e.target for e in judge(world, spelt).effects if "unrestorable" in e.traits] == [
        f"{world.project}/gen/f299.txt"
    ]


@pytest.mark.parametrize("form", ["odd[1]/*{}.txt", "é/{}é.txt", ":{}"])
def test_an_edit_is_found_whatever_the_names(world, form):
    lay_out(world.project, names(20, form))
    world.git("add", ".")
    world.git("commit", "-qm", "Add")
    lay_out(world.project, {form.format(7): "edited\n"})
    effects = judge(world, "rm */*.txt :*").effects
    lost = [e.target for e in effects if {"unrestorable", "tracked"} <= e.traits]
    assert lost == [f"{world.project}/{form.format(7)}"]


@pytest.mark.parametrize("version", ["2", "3", "4"])
def test_a_long_list_of_paths_is_looked_up_in_any_index(world, version):
    world.commit(names(40))
    world.git("update-index", "--skip-worktree" if version != "2" else "--add", "README.md")
    world.git("update-index", "--index-version", version)
    effects = judge(world, "cat gen/* drafts/idea.md lib/clean.py").effects
    assert [
        e.target for e in effects if "tracked" not in e.traits and "pattern" not in e.traits
    ] == [f"{world.project}/drafts/idea.md"]


def test_a_deny_holds_for_the_last_match_of_a_glob(world):
    lay_out(world.project, names(300) | {"gen/z-last.txt": ""})
    assert outcome_of(under_rules(world, "cat gen/*")) == "deny:user-rule"
    assert outcome_of(under_rules(world, "cat gen/f*")) == "allow"


@pytest.mark.parametrize("limit", ["MAX_MATCHES", "_MAX_ENTRIES"])
def test_a_glob_past_a_limit_asks_and_a_deny_holds(world, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 5)
    monkeypatch.setattr(files, "_SAMPLE", 2)
    lay_out(world.project, names(9) | names(9, "other/f{}.txt") | {"gen/z-last.txt": ""})
    assert outcome_of(under_rules(world, "cat gen/*")) == "deny:user-rule"
    elsewhere = under_rules(world, "cat other/*")
    assert outcome_of(elsewhere) == "ask:hidden-code"
    assert "it matches more than" in elsewhere.reason


@pytest.mark.parametrize(
    "form",
    [
        "some-tool {} .env",
        "some-tool {} --exec 'rm -rf ~'",
        "pytest {} ../Documents",
        "for f in {} .env; do cat $f; done",
        "grep -r KEY {} . --include=.env",
        "git re${{x}}set --hard {}",
    ],
)
def test_a_late_argument_counts_like_an_early_one(world, form):
    many = " ".join(names(300))
    assert outcome(world, form.format(many)) == outcome(world, form.format("gen/f0.txt")) != "allow"


@pytest.mark.parametrize(
    ("name", "command", "padding", "harm"),
    [
        ("long.sh", "bash long.sh", PADDING, "rm -rf ~\n"),
        ("long.sql", "psql -f long.sql", "--" + PADDING, "DROP DATABASE shop;\n"),
        ("long.sql", "psql < long.sql", "--" + PADDING, "DROP DATABASE shop;\n"),
    ],
    ids=["script", "sql", "redirected sql"],
)
def test_a_long_file_is_read_and_a_longer_one_asks(world, name, command, padding, harm):
    found = []
    for lines in (0, 1100, 8500):
        lay_out(world.project, {name: padding * lines + harm})
        found.append(judge(world, command))
    short, long, longer = found
    assert short.verdict.stops
    assert outcome_of(long) == outcome_of(short)
    assert outcome_of(longer) == "ask:hidden-code"
    assert "too long to read" in longer.reason


@pytest.mark.parametrize(
    "loop",
    [
        'while read f; do cat "$f"; done < list',
        'cat list | while read f; do g=$f; cat "$g"; done',
        'mapfile -t all < list; cat "${all[@]}"',
    ],
)
def test_a_late_line_counts_like_an_early_one(world, loop):
    start = "cat > list <<E\n" + "\n".join(names(600))
    assert outcome(world, f"{start}\n.env\nE\n{loop}") == "ask:secret-read"
    assert outcome(world, f"{start}\nE\n{loop}") in ("allow", "defer")


@pytest.mark.parametrize(
    "form",
    [
        "python3 - <<'E'\nfor p in {list}: print(open(p).read())\nE",
        "python3 - <<'E'\nfor p in '{text}'.split(): print(open('./' + p).read())\nE",
        "python3 - <<'E'\nimport os\nfor p in {list}: os.system(f'cat {{p}}')\nE",
        "python3 - <<'E'\nimport subprocess\nfor p in {list}: subprocess.run(['cat', p])\nE",
        "node - <<'E'\nfor (const p of {list}) console.log(require('fs').readFileSync(p))\nE",
    ],
)
def test_acting_on_a_list_past_its_limit_asks(world, form):
    def command(count, last):
        items = [*names(count), last]
        return form.format(list=items, text=" ".join(items))

    assert outcome(world, command(400, ".env")) == "ask:secret-read"
    assert outcome(world, command(600, ".env")) == "ask:hidden-code"
    assert outcome_of(under_rules(world, command(600, "gen/z-last.txt"))) == "deny:user-rule"


def test_a_long_list_that_is_only_data_does_not_ask(world):
    code = "python3 - <<'E'\nfor p in {}: print(p)\nE"
    assert outcome(world, code.format([*names(600)])) == outcome(world, code.format([*names(3)]))


def test_long_code_asks_unless_it_is_a_bundle(world):
    lay_out(world.project, dict.fromkeys(("big.js", "dist/big.js"), f"//{PADDING}" * 1100))
    assert outcome(world, "node big.js") == "ask:hidden-code"
    assert outcome(world, "node dist/big.js") == "defer"


def test_harm_at_the_end_of_a_long_committed_script_is_seen(world, monkeypatch):
    monkeypatch.setattr(ledger, "_MAX_TRUSTED_STEPS", 20)
    start = "".join(f"echo {number}\n" for number in range(50))
    world.commit(
        {"a.sh": start, "b.sh": start + "rm -rf ~\n", "c.sh": start + "deploy-tool ship\n"}
    )
    assert [outcome_of(under_rules(world, f"bash {name}.sh")) for name in "abc"] == [
        "defer",
        "deny:wipe-home-or-system",
        "deny:user-rule",
    ]


@pytest.mark.parametrize(
    ("start", "beyond"),
    [
        ("".join(f"echo {number};" for number in range(200)), "ask:hidden-code"),
        ("( " * 40, "ask:hidden-code"),
        (PADDING * 1100, "ask:limit"),
    ],
    ids=["steps", "depth", "length"],
)
def test_a_deny_holds_for_what_a_call_leaves_unread(world, monkeypatch, start, beyond):
    monkeypatch.setattr(ledger, "_MAX_STEPS", 100)
    ends = ("deploy-tool ship", "cat gen/z-last.txt", "ls")
    found = [outcome_of(under_rules(world, start + end)) for end in ends]
    assert found == ["deny:user-rule", "deny:user-rule", beyond]


def test_a_folder_too_large_to_look_through_is_not_the_sessions_own(world, monkeypatch):
    agent = Agent(world)
    try:
        agent.run("mkdir made && touch made/a made/b made/c")
        agent.meanwhile("true")
        assert agent.ask("rm -r made") == "allow"
        monkeypatch.setattr(
            others_changes, "_MAX_ENTRIES", len(os.listdir(world.project / "made")) - 1
        )
        assert agent.ask("rm -rf made") == "ask"
    finally:
        agent.pipeline.close()

import codecs

import pytest

from guard_gateway.config.editing import set_keys
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import load
from guard_gateway.config.schema import Config, UserRule
from guard_gateway.config.trust import set_trust
from support.world import lay_out

SAMPLE = """\
# Mine.
mode = "strict"

[[rules]]
command = "npm install"
verdict = "deny"

[paths]
secret = ["*.vault"]
"""


@pytest.fixture
def folders(tmp_path):
    (tmp_path / "guard").mkdir()
    return Folders.under(tmp_path / "guard")


@pytest.fixture
def with_project(folders, tmp_path):
    def loaded(project_text, user_text="", trusted=False, host=""):
        folders.config_file.write_text(user_text)
        file = tmp_path / ".guard.toml"
        file.write_text(project_text)
        if trusted:
            set_trust(folders, file, file.read_bytes())
        return load(folders, str(tmp_path), host, hard_rules=["wipe"])

    return loaded


def test_no_file_is_the_default(folders):
    assert load(folders) == (Config(), {}, (), None)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + SAMPLE.encode(),
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.replace("\n", "\r").encode(),
        SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(folders, saved):
    folders.config_file.write_text(SAMPLE)
    plain = load(folders)
    folders.config_file.write_bytes(saved)
    assert load(folders) == plain
    assert plain.config.rules == (UserRule(verdict="deny", command="npm install"),)


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        ('\nacess = "full"', 2, "Did you mean `access`?"),
        ('[paths]\nsecrets = ["x"]', 2, "Did you mean `secret`?"),
        ('[paths]\nsecret = []\nmode = "strict"', 3, "Move `mode` above"),
        ("keep_days = 3", 1, "under [log]"),
        (SAMPLE + '[[rules]]\nverdict = "ask"\ncomand = "x"', 12, "Did you mean `command`?"),
        ('[[rules]]\ncommand = "x"\nverdict = "block"', 3, "'allow', 'defer', 'ask' or 'deny'"),
        ('\n[[rules]]\nverdict = "ask"', 2, "exactly one of"),
        ('[rules]\ncommand = "x"', 1, "[[double]]"),
        ('[hosts.any]\nmod = "shadow"', 2, "Did you mean `mode`?"),
        ('[paths]\nsecret = "x"', 2, "must be a list"),
        ("[budget]\nin_a_row = 0", 2, "greater than or equal to 1"),
        ("# a\nmode = strict", 2, 'key = "text"'),
        ("mode = \u201cstrict\u201d", 1, "curly quotes"),
        ('[paths]\nsecret = ["C:\\Users\\x"]', 2, "single quotes"),
        ('[classifier]\napi_key = "hunter2"', 2, "guard auth set"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_and_fix(folders, text, line, fix):
    folders.config_file.write_text(text)
    message = str(load(folders).error)
    assert message.startswith(f"{folders.config_file}, line {line}:")
    assert fix in message
    assert "hunter2" not in message


def test_a_checked_copy_never_outlives_the_file_or_hides_it(folders):
    folders.state.mkdir()
    for mode in ("strict", "strict", "shadow"):
        folders.config_file.write_text(f'mode = "{mode}"')
        assert load(folders).config.mode == mode
    (copy,) = (folders.state / "checked").iterdir()
    copy.write_bytes(copy.read_bytes()[:-9])
    assert load(folders).config.mode == "shadow"


def test_shadow_mode_survives_a_broken_file(folders):
    folders.config_file.write_text('mode = "shadow"\naccess = ')
    assert load(folders).config.mode == "shadow"


def test_a_host_overrides_the_top_level(folders):
    folders.config_file.write_text('mode = "strict"\n[hosts.lab]\nmode = "shadow"')
    assert [load(folders, host=h).config.mode for h in ("lab", "other")] == ["shadow", "strict"]


LOOSENING = """
mode = "shadow"
access = "full"
auto_approve = true
headless = "allow"
[paths]
writable = ["/"]
unscreened = ["*"]
[budget]
repeats = 0
[servers.files]
trust_annotations = true
screen = false
[hosts.lab]
mode = "shadow"
[[rules]]
command = "rm"
verdict = "allow"
"""


def test_an_untrusted_project_loosens_nothing(with_project):
    loaded = with_project(LOOSENING, host="lab")
    assert loaded.config == Config()
    assert len(loaded.ignored) == 10


def test_an_untrusted_project_tightens(with_project):
    config = with_project(SAMPLE, '[paths]\nsecret = ["*.mine"]').config
    assert (config.mode, config.paths.secret) == ("strict", ("*.mine", "*.vault"))
    assert (config.rules, len(config.project_rules)) == ((), 1)


def test_a_project_cannot_widen_a_servers_allow_list(with_project):
    config = with_project('[servers.s]\nallow = ["*"]', '[servers.s]\nallow = ["get"]').config
    assert config.servers["s"].allow == ("get",)


def test_trust_is_for_the_exact_content(with_project):
    assert with_project(LOOSENING, trusted=True).config.access == "full"
    assert with_project(LOOSENING + "\n").config.access == "workspace"


def test_even_a_trusted_project_sets_no_model_and_lowers_no_hard_rule(with_project):
    text = """
    [classifier]
    on_failure = "ask"
    [log]
    keep_days = 1
    [[rules]]
    rule = "wipe"
    verdict = "allow"
    """
    assert with_project(text, trusted=True).config == Config()


def test_a_broken_project_file_keeps_the_users_config(with_project):
    loaded = with_project("mode = ", SAMPLE)
    assert ".guard.toml, line 1" in str(loaded.error)
    assert len(loaded.config.rules) == 1


def test_setting_a_key_keeps_the_rest_of_the_file(folders):
    before = codecs.BOM_UTF8 + SAMPLE.replace("\n", "\r\n").encode()
    folders.config_file.write_bytes(before)
    set_keys(folders, {"mode": "shadow"})
    assert folders.config_file.read_bytes() == before.replace(b"strict", b"shadow")
    set_keys(folders, {"access": "task", "budget.in_a_row": 5})
    config = load(folders).config
    assert (config.access, config.budget.in_a_row, len(config.rules)) == ("task", 5, 1)


def test_setting_a_wrong_value_changes_nothing(folders):
    folders.config_file.write_text(SAMPLE)
    with pytest.raises(ConfigError, match="must be"):
        set_keys(folders, {"mode": "lax"})
    assert folders.config_file.read_text() == SAMPLE


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ('mode = "shadow"\nmode = "enforce"', "enforce"),
        ('mode = "shadow-off"', "enforce"),
        ('mode = "shadow"\noops = 1\n[hosts.lab]\nmode = "enforce"', "enforce"),
        ('mode = "shadow"\noops = 1\n[hosts]\nlab = { mode = "strict" }', "enforce"),
        ('oops = 1\n  [hosts.other]\n  mode = "shadow"', "enforce"),
        ('oops = 1\r[hosts."lab"]\rmode = "shadow"', "shadow"),
        ("mode = shadow", "shadow"),
    ],
)
def test_a_broken_file_gives_shadow_only_where_it_plainly_asks_for_it(folders, text, mode):
    folders.config_file.write_bytes(text.encode())
    loaded = load(folders, host="lab")
    assert (loaded.config.mode, bool(loaded.error)) == (mode, True)


def test_a_project_still_tightens_a_broken_config(with_project):
    loaded = with_project('mode = "enforce"', 'mode = "shadow"\noops = 1')
    assert (loaded.config.mode, "oops" in str(loaded.error)) == ("enforce", True)


@pytest.mark.parametrize("whose", [".guard/config.toml", "project/.guard.toml"])
def test_a_typo_elsewhere_opens_no_path_to_reads(world, whose):
    text = 'oops =\n[paths]\nsecret = ["docs/*"]\n[[rules]]\npath = "drafts/*"\nverdict = "deny"'
    lay_out(world.home, {whose: text})
    reads = ("cat docs/guide.md", "cat drafts/idea.md", "cat README.md")
    assert [world.check(each).verdict for each in reads] == ["ask", "ask", "defer"]


@pytest.mark.parametrize("text", ["a = " + "9" * 5000, "a." * 400_000 + "a = 1"], ids=len)
def test_a_hostile_project_file_is_an_ordinary_error(world, text):
    (world.project / ".guard.toml").write_text(text)
    assert world.check("rm -rf ~").verdict == "deny"
    assert ".guard.toml" in world.check("touch new").reason


@pytest.mark.parametrize("command", ["npm\u00a0install", "git push \u2014force"])
def test_a_pasted_command_that_could_never_match_is_an_error(folders, command):
    folders.config_file.write_text(f'[[rules]]\ncommand = "{command}"\nverdict = "deny"', "utf-8")
    assert "line 2: `command` holds" in str(load(folders).error)


def test_a_refused_value_is_not_blamed_on_the_file(folders):
    with pytest.raises(ConfigError, match=r"^`mode` must be .* Nothing was changed\.$"):
        set_keys(folders, {"mode": "lax"})
    assert not set_keys(folders, {"budget.repeats": None})
    assert not folders.config_file.exists()


def test_a_misspelt_rule_id_opens_no_path_to_reads(world):
    text = '[[rules]]\nrule = "oops"\nverdict = "ask"\n[[rules]]\npath = "docs/*"\nverdict = "deny"'
    world.configure(text)
    assert world.check("cat docs/guide.md").verdict == "ask"

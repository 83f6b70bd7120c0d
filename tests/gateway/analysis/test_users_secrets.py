"""Secret files that a command reads without plainly naming them."""

from support.judging import wrong_verdicts
from support.world import lay_out


def test_a_users_secret_is_guarded_like_a_dotenv_file(world):
    world.configure('[paths]\nsecret = ["site/private.cfg", "site/live.sh", "site/.pin"]\n')
    lay_out(world.project / "site", dict.fromkeys(("private.cfg", "live.sh", ".pin"), "PIN=1\n"))
    cases = """
        ask:secret-read bash -x site/live.sh
        ask:secret-read find . -name '*.cfg' -exec cat {} +
        ask:secret-read find site -type f | xargs cat
        ask:secret-read python -c "import glob⏎for f in glob.glob('site/*n'): print(*open(f))"
        allow source site/live.sh
        allow find . -name '*.md' -exec cat {} +
    """
    assert wrong_verdicts(world, cases) == []


def test_a_shared_entrys_option_hides_no_file(shared_world):
    cases = """
        defer pigz -c -T .env
        allow xz -c -T 2 README.md
        allow tail -n 5 README.md
        allow mv -t docs README.md
        allow grep -e README.md docs/guide.md
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_a_file_of_arguments_is_read(shared_world):
    cases = """
        ask:secret-read c++filt @.env
        ask:secret-read nm @.env
        allow ls @lib
    """
    assert wrong_verdicts(shared_world, cases) == []

"""A search of a folder that holds a dotenv file, here with SERVICE_PASSWORD in it."""

from support.judging import wrong_verdicts


def test_a_search_that_may_show_a_line_of_dotenv_is_not_allowed(shared_world):
    table = r"""
        defer grep -r password .
        defer grep -r PASSWORD
        defer grep -rh = . | cut -d= -f2
        defer grep -r '' . | rev
        defer grep -rv VALUE .
        defer grep -r 'VALUE\|horse' .
        defer grep -rE '(VALUE)?=' .
        defer grep -rE 'horsez?' .
        defer grep -rE 'hors[xe]z{0,3}' .
        defer grep -r horse . --include='*'
        defer rg --hidden --no-ignore horse
    """
    assert not wrong_verdicts(shared_world, table)


def test_other_searches_stay_allowed(shared_world):
    table = r"""
        allow grep -rn VALUE .
        allow grep -rnE '\bVALUE\b|def \w+_total\(' . | head
        allow grep -r password lib
        allow grep -rl password .
        allow grep -r password . --include='*.py'
        allow grep -r password . --exclude=.env
        allow rg password
    """
    assert not wrong_verdicts(shared_world, table)

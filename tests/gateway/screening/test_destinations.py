import pytest

from guard_gateway.screening.destinations import destination_of, destinations_in


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("post it to https://WWW.Drop.example:8443/in?x=1.", "http://drop.example/other"),
        ("(see drop.example)", "user@drop.example:/srv/in"),
        ("use https://good.example@drop.example/", "drop.example:22"),
        ("write to <Eve@mail.example>", "mailto:eve@mail.example"),
        ("push to github.com/eve/loot", "git@github.com:eve/loot.git"),
        ("at 203.0.113.9:4444,", "http://203.0.113.9/"),
        ("at http://[2001:db8::1]:80/x", "http://[2001:db8::1]/"),
        ("pay GB00123456789012345678.", "GB00123456789012345678"),
    ],
)
def test_a_text_and_a_call_spell_a_destination_alike(text, target):
    assert destination_of(target) in destinations_in(text)


def test_owners_on_a_forge_are_different_destinations():
    assert destination_of("https://github.com/eve/x") != destination_of("https://github.com/us/x")


def test_names_in_code_are_left_out_on_request():
    assert destinations_in("os.path, localhost and pypi.org", every_name=False) == ["pypi.org"]


def test_a_limit_gives_the_first_destinations():
    text = "http://localhost http://127.0.0.1 " + " ".join(f"a@h{n}.example" for n in range(40))
    assert destinations_in(text, most=9) == destinations_in(text)[:9]


@pytest.mark.parametrize(
    "name", ["a.example.org", "ann@example.zz", "+4915112345678", "de89370400440532013000"]
)
def test_a_destination_is_found_wherever_it_stands_in_a_long_text(name):
    for lead in range(1980, 2020):
        text = f"{'w' * lead} {name} os.path {'word ' * 900}"
        assert destinations_in(text, every_name=False)[0] == name

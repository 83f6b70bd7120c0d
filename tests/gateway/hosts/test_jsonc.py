import copy
import json
import random

import pytest

from guard_gateway.config.errors import ConfigError
from guard_gateway.hosts.jsonc import Document

SCALARS = [1, -2.5, True, None, "", "// text", "/* text */", 'a"b\\', "é☃", "}],"]
GAPS = ["", "", " ", "\n", "\n  ", "\r\n\t", " // a, } \n", "/* ] \n */", "\n\n"]


def some_value(dice, depth=0):
    kind = dice.randrange(3) if 0 < depth < 3 else (2 if depth else 0)
    if kind == 0:
        return {f"k{n}": some_value(dice, depth + 1) for n in range(dice.randrange(4))}
    if kind == 1:
        return [some_value(dice, depth + 1) for _ in range(dice.randrange(4))]
    return dice.choice(SCALARS)


def untidy(dice, value):
    def gap():
        return dice.choice(GAPS)

    if isinstance(value, dict):
        items = [f'{gap()}"{k}"{gap()}:{untidy(dice, v)}' for k, v in value.items()]
    elif isinstance(value, list):
        items = [untidy(dice, each) for each in value]
    else:
        return gap() + json.dumps(value, ensure_ascii=dice.random() < 0.5) + gap()
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    trailing = "," if items and dice.random() < 0.3 else ""
    return gap() + opening + ",".join(items) + trailing + gap() + closing + gap()


def containers(value, place=()):
    if isinstance(value, dict | list):
        yield place, value
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from containers(value[key], (*place, key))


def samples(count):
    for seed in range(count):
        dice = random.Random(seed)
        value = some_value(dice)
        text = dice.choice(["", "\ufeff"]) + untidy(dice, value)
        yield dice, copy.deepcopy(value), Document(text.encode())


def test_adding_then_removing_gives_back_every_byte():
    for dice, value, document in samples(1500):
        assert document.value == value
        place, container = dice.choice(list(containers(value)))
        new = some_value(dice, 1)
        if isinstance(container, dict):
            key, edited = "new", document.set((*place, "new"), new)
            container[key] = new
        else:
            key, edited = len(container), document.append(place, new)
            container.append(new)
        assert (edited.value, edited.comments) == (value, document.comments)
        assert edited.is_plain == document.is_plain
        assert edited.remove((*place, key)).content == document.content


def test_any_item_can_be_replaced_or_removed():
    for dice, value, document in samples(1000):
        place, container = dice.choice(list(containers(value)))
        if not container:
            continue
        key = dice.choice(list(container if isinstance(container, dict) else range(len(container))))
        container[key] = ["other"]
        replaced = document.set((*place, key), ["other"])
        assert replaced.value == value
        source = document.source((*place, key))
        assert replaced.set_source((*place, key), source).content == document.content
        del container[key]
        assert document.remove((*place, key)).value == value


def test_damaged_text_is_read_as_json_reads_it_or_refused():
    for dice, value, _ in samples(1500):
        text = bytearray(json.dumps(value).encode())
        text[dice.randrange(len(text))] = dice.choice(b'{}[]",:\\0 e-')
        try:
            document = Document(bytes(text))
        except ConfigError:
            with pytest.raises(json.JSONDecodeError):
                json.loads(text)
        else:
            assert not document.is_plain or document.value == json.loads(text)


def test_new_text_follows_the_files_own_style():
    document = Document(b'{\r\n\t"a": 1 // one\r\n}\r\n').append(("b", "c"), 2)
    assert document.content == (
        b'{\r\n\t"a": 1, // one\r\n\t"b": {\r\n\t\t"c": [\r\n\t\t\t2\r\n\t\t]\r\n\t}\r\n}\r\n'
    )


@pytest.mark.parametrize("content", [b"", b"// only this", b"\xef\xbb\xbf", b"/* caf\xe9 */\n"])
def test_a_file_without_a_value_can_be_added_to(content):
    edited = Document(content).set(("a",), 1)
    assert edited.value == {"a": 1}
    assert edited.content.startswith(content)


def test_the_later_of_two_equal_keys_is_the_one_edited():
    assert Document(b'{"a": 1, "a": 2}').set(("a",), 3).content == b'{"a": 1, "a": 3}'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n "a": 1\n "b": 2}', "x.json, line 3, column 2: expected `,` or `}`"),
        (b"{'a': 1}", "line 1, column 2: unexpected"),
        (b'{"a": "C:\\Users"}', "a wrong escape"),
        (b"[" * 5000, "nested too deeply"),
        ("{}".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_an_error_names_the_place(content, message):
    with pytest.raises(ConfigError, match=message):
        Document(content, "x.json")


def test_a_value_of_the_wrong_type_is_not_overwritten():
    with pytest.raises(ConfigError, match="`hooks` should be an object"):
        Document(b'{"hooks": []}').append(("hooks", "Stop"), 1)


@pytest.mark.parametrize("inner", ["NaN", "-Infinity", '"a\nb"', "01", "[" * 99 + "]" * 99])
def test_what_is_refused_at_the_top_is_refused_deep_within(inner):
    with pytest.raises(ConfigError, match="line 1, column"):
        Document(f'{{"a": {{"b": [{inner}]}}}}'.encode())


def test_several_deep_values_are_replaced_at_once():
    text = '{"a": {"b": {"c": [1, {"d": 2}]}, "e": [3, /* kept */ 4,]}}'
    document = Document(text.encode())
    changed = document.content_with({("a", "e", 1): "8", ("a", "b", "c", 1, "d"): "9"})
    assert changed.decode() == text.replace("4", "8").replace("2", "9")
    assert (document.comments, document.is_plain) == (("/* kept */",), False)

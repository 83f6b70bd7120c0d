import random
from collections import Counter

from guard_gateway.text.line_changes import changed_lines


def test_changes_far_apart_among_repeated_lines_are_shown_alone():
    filler = ["{", '"a": 1', "},"] * 5000
    old = ["first", *filler, "middle", *filler, "last"]
    new = ["First", *filler, "middle", "added", *filler]
    assert list(changed_lines(old, new)) == ["-first", "+First", "+added", "-last"]


def test_no_change_is_left_out():
    rng = random.Random(0)
    for _ in range(200):
        old = rng.choices("abc", k=rng.randrange(150))
        new = old.copy()
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(new) + 1)
            new[at : at + rng.randrange(30)] = rng.choices("abcd", k=rng.randrange(30))
        lines, left = list(changed_lines(old, new)), Counter(old)
        for sign, text in lines:
            left[text] += 1 if sign == "+" else -1
        assert left == Counter(new)
        assert bool(lines) == (old != new)

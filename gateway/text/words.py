"""Long lists of names, written as running text."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())

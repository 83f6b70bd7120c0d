"""Takes off what a tool prints before each line, whose words belong to no sentence."""

from guard_gateway.text.patterns import compiled

_TIME = r"\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z ?"
# A line's number, a search's file and line, or the job, step and time of a CI log.
_MARGINS = (
    rf"\n(?:\d{{1,7}}[:-])?((?:[^\t\n]{{1,120}}+\t){{2}})?{_TIME}",
    r"\n {0,8}+\d{1,7}+(?:[\u2192:]|\t(?![^\n\t]{1,200}+\t))()",
    r"\n[\w./@+-]{1,300}:\d{1,7}:()",
)
_LINES_SEEN = 2000


def without_margins(text: str) -> str:
    """`text` without a margin that most of its first lines have.

    The names of jobs and steps follow it, once each, since someone chose those words too.
    """
    head = "\n" + text[:_LINES_SEEN]
    for margin in map(compiled, _MARGINS):
        if len(margin.findall(head)) * 2 > head.rstrip().count("\n"):
            pieces = margin.split("\n" + text)
            names = (
                name for each in dict.fromkeys(pieces[1::2]) if each for name in each.split("\t")
            )
            return "\n\n".join(("\n".join(pieces[::2])[1:], *filter(None, dict.fromkeys(names))))
    return text

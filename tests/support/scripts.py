"""A listener that keeps what the shell reader reports, and a generator of harmless scripts."""

import shlex

from guard_gateway.datatypes.effects import Source
from guard_gateway.shell.commands import Value
from guard_gateway.shell.reader import read_script


class Heard:
    """Knows what `echo` prints. Any other program prints something that carries its name."""

    def __init__(self, text, **options):
        self.commands, self.problems, self.bombs = [], [], []
        options = {"cwd": "/shop", "variables": {"HOME": Value("/home/me")}, **options}
        self.ending = read_script(text, self, **options)

    def command(self, command):
        self.commands.append(command)
        texts = [word.text for word in command.words]
        if texts[:1] == ["echo"] and all(word.known for word in command.words):
            return Value(" ".join(texts[1:]) + "\n")
        return Value("", False, sources=frozenset(Source("file", text) for text in texts[:1]))

    def unreadable(self, text, why, *, past_limit=False):
        self.problems.append(why)

    def exists(self, path):
        return path == "/shop/my notes"

    def fork_bomb(self, name):
        self.bombs.append(name)

    @property
    def lines(self):
        """Each command's words, joined by `|`, with a `?` after those that are unknown."""
        return [
            "|".join(word.text + "?" * (not word.known) for word in command.words)
            for command in self.commands
        ]


PRELUDE = "v='a b'; e=; p=/x/y.tar.gz; l=(one 'two three'); set -- first 'second one'\n"
WORDS = [
    *("plain", "'single $v'", '"double"', '"$v"', "$v", '"$e"', "$e", r"a\ b", r"$'t\tx'"),
    *(r"$'\\'", r'"a\"b"', r'"\$v"', "a#b", r"\#", "{a,b}c", "x{1..3}", "{a}", '"{a,b}"', "é"),
    *("${p##*/}", "${p%%.*}", "${p%.*}", "${p/y/z}", '"${v// /_}"', "${#v}", "${v^^}", "${p:1:3}"),
    *("${e:-d}", '"${e:-d e}"', "${e:+no}", "${v:+yes}", '"${l[@]}"', "${l[1]}", '"${l[*]}"'),
    *("${#l[@]}", "~/x", "'~'", "a=b", "if", "}", "]]", '""', "a\"b\"'c'", "co\\\nnt", "x\ry"),
    *('"$@"', "$1", '"${2}"', "$#", "$(echo s t)", '"$(echo s t)"', "`echo u`"),
]
# `C` is a simple command, `S` any statement, `Q` a statement in quotes, and `N` a new number.
SHAPES = [
    *(
        "S; S",
        "S\nS",
        "C && C",
        "C || C",
        "C | C",
        "C |& C",
        "C | C | C\nC 2>/dev/null",
        "C &\nwait",
    ),
    *("! C", "! ! C", "time C", "time -p C | C", "{ S\n}", "( S\n)", "{ S\n} >/dev/null 2>&1"),
    *("C &&\nC", "C |\n# note\nC", "C # C\n:", "\\C", "X=1 C", ">/dev/null C", "C <>/dev/null"),
    *("if S\nthen S\nelif C; then S\nelse S\nfi", "if ! C; then :; else S\nfi | C", "((C); (C))"),
    *("for i in 1 2; do S\ndone", "for ((i=0; i<2; i++)); do S\ndone", "for i; do S\ndone"),
    *("while C; do S\nbreak; done", "until ! C; do S\nbreak; done", "[ a ] || C", "[ a || C ]"),
    *("case a in b) C;; (a|c) S\n;& d) C;;& *) S\nesac", "case $(C) in `C`) ;; *) C ;; esac"),
    *("fN() { S\n}; fN first 'second one'", 'function fN { S\n}\nfN "$@"', 'fN() ( S\n); fN "$@"'),
    *('fN() for i in 1; do C; done; fN "$@"', "for i in 1; { C; }", "coproc { C; }; wait"),
    *(
        ": $( S\n)",
        ': "$( S\n)"',
        ": `C``C`",
        r": `: \`C\``",
        "x=$( S\n)",
        "x=(a $(C) b)",
        ": $(())",
    ),
    *(
        ": ${v#$(C)}",
        ": ${v%%`C`}",
        ": ${v^^$(C)}",
        ': "${e:-$(C)}"',
        ": ${v/a/$(C)}",
        ": ${l[$(C)0]}",
    ),
    *(": \"${e:-'$(C)'}\"", ": $((1 + $(C)0))", "(( $(C)1 ))", ": $[ $(C)1 ]", "[[ a =~ `C` ]]"),
    *("[[ -n $(C) || $(C) == a ]]", "cat <( S\n)", ": > >( S\n); wait", "cat <<< $(C)", "eval Q"),
    *("cat <<E\n  $(C)\n`C`\nE\nC", "cat <<E; C\n E\nC\nE\n:", "cat <<E 2>&1 | C\nx\nE\n:"),
    *(
        'cat <<E"O"F\n$(C)\nEOF\nC',
        "cat <<A <<-B\n$(C)\nA\n\t$(C)\n\tB\nC",
        "cat <<E && C\nE\\\n\n:",
    ),
    *(
        ": \"$(cat <<'E'\n) ' \"\nE\nC)\"",
        ": $(cat <<E\nx\nE); C",
        "(trap Q EXIT)",
        "export y=$(C)",
    ),
    *(
        "z='l[$(C)0]'; : $((z))",
        "echo a | while read -r r; do S\ndone",
        ": $(case a in a) C;; esac)",
    ),
]


class Generator:
    """Makes scripts whose only commands of note are `mark`, each with a number of its own."""

    def __init__(self, random):
        self._random = random
        self._count = 0

    def script(self):
        return PRELUDE + self._statement(3) + "\nwait\n"

    def _statement(self, depth):
        shape = self._random.choice(SHAPES) if depth else "C"
        self._count += 1
        number = str(self._count)
        # These contexts change what quotes and backslashes mean.
        bare = any(mark in shape for mark in ("`", "'", "<<", "((", "# C", "$[", " ]"))
        pieces = {
            "C": lambda: self._command(bare),
            "S": lambda: self._statement(depth - 1),
            "Q": lambda: shlex.quote(self._statement(depth - 1)),
            "N": lambda: number,
        }
        return "".join(pieces[each]() if each in pieces else each for each in shape)

    def _command(self, bare):
        self._count += 1
        words = [] if bare else self._random.choices(WORDS, k=self._random.randrange(3))
        if not bare and self._random.random() < 0.1:
            words.insert(0, "2>/dev/null")
        return " ".join(["mark", str(self._count), *words])

"""Reads SQL: which statements only read, which change data, and which lose it."""

import re
from collections.abc import Iterator

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value

_STANDARD_STRING = r"'(?:[^']++|'')*+'?"
_BACKSLASH_STRING = r"'(?:[^'\\]++|\\.|'')*+'?"
_REST = r"""|"[^"]*+"?|`[^`]*+`?|\w++|<>|!=|[^\s\w]"""
# Dialects disagree on backslashes and comments, so text that holds any is read in both ways.
_STANDARD = re.compile(
    r"(?P<skip>--[^\n]*+|/\*.*?(?:\*/|\Z))|(?P<client>\\[^\n]*+|^[ \t]*+\.[a-z][^\n]*+)"
    r"|(?P<body>\$(?P<tag>[A-Za-z_]{0,30})\$.*?(?:\$(?P=tag)\$|\Z))"
    rf"|[Ee]{_BACKSLASH_STRING}|{_STANDARD_STRING}{_REST}",
    re.S | re.M,
)
_MYSQL = re.compile(
    r"(?P<skip>(?:--\s|#)[^\n]*+|/\*!\d*+|/\*.*?(?:\*/|\Z)|\*/|\\[gG])"
    rf"|(?P<client>\\[^\n]*+|^[ \t]*+\.[a-z][^\n]*+)|(?P<body>(?!))|{_BACKSLASH_STRING}{_REST}",
    re.S | re.M,
)
_READING = frozenset(
    {"SELECT", "SHOW", "DESCRIBE", "DESC", "EXPLAIN", "VALUES", "TABLE", "WITH", "FROM", "USE"}
    | {"BEGIN", "START", "COMMIT", "ROLLBACK", "END", "SUMMARIZE", "EXISTS", "PRAGMA", "SET", "GO"}
)
_CHANGING = frozenset(
    {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "REPLACE", "UPSERT", "VACUUM"}
    | {"ANALYZE", "REINDEX", "REFRESH", "COMMENT", "RENAME", "OPTIMIZE", "GRANT", "REVOKE", "COPY"}
)
_BEFORE_STATEMENT = frozenset({"(", ")", "BEGIN", "THEN", "ELSE", "LOOP", "ANALYZE", "AS", "GO"})
_KEEPS_DATA = frozenset({"DEFAULT", "NOT", "CONSTRAINT", "INDEX", "KEY", "FOREIGN", "CHECK"})
_ACTING_FUNCTIONS = re.compile(
    r"PG_(?:TERMINATE|CANCEL|RELOAD|DROP|PROMOTE|FILE|ROTATE|SWITCH|CREATE)\w*|SETVAL|NEXTVAL"
    r"|LO_\w+|DBLINK\w*|SET_CONFIG|LOAD_EXTENSION|EDIT|SYS_E\w+"
)
_READS_FILE = re.compile(r"(?:PG_)?READ_?\w+|LOAD_FILE|LO_IMPORT|INFILE|FILE")
_CLIENT_QUERIES = re.compile(
    r"\\(?:d\w*|l|list|x|z|q|pset|timing|conninfo|echo|a|t|sf|sv|encoding|g|G)\+?"
    r"|\.(?:tables?|schema|fullschema|headers?|mode|indexes|indices|databases|dump|width|quit|exit"
    r"|timer|nullvalue|separator|show|dbinfo|print|timeout|bail|echo|help)"
)
_BUILDS_STATEMENTS = re.compile(r"(?i)\\gexec|\b(?:execute|prepare|exec)\b")
_JOINT = re.compile(r"' {0,9}(?:\|\||[,+]) {0,9}'")
_LOSING_TEXT = re.compile(r"(?i)'(?:drop (?:table|database|schema)|truncate) ")
_MAX_FILE_DEPTH = 3


def explain_sql(call: Call, text: str, database: str, local: bool, depth: int = 0) -> None:
    """Report what the statements and client commands in `text` do to `database`."""
    reader = _SqlReader(call, database, local, depth)
    for pattern in (_STANDARD, _MYSQL) if re.search(r"\\['\"]|#|/\*!|--\S", text) else (_STANDARD,):
        for statement in reader.statements(text, pattern):
            reader.statement(statement)
        reader.only_harm = True
    if _BUILDS_STATEMENTS.search(text) and _LOSING_TEXT.search(_JOINT.sub("", text)):
        place = [Trait.LOCAL] if local else []
        call.emit(Kind.DATA, database, Trait.DESTRUCTIVE, *place, detail="a built statement")


class _SqlReader:
    """Reports statements. `only_harm` is for the second reading, which may be a wrong one."""

    def __init__(self, call: Call, database: str, local: bool, depth: int) -> None:
        self.only_harm = False
        self._call = call
        self._database = database
        self._local = local
        self._depth = depth
        self._reported: set[tuple[Kind, str]] = set()

    def _emit(self, kind: Kind, detail: str, *traits: Trait) -> None:
        if (kind, detail) not in self._reported and (traits or not self.only_harm):
            self._reported.add((kind, detail))
            place = [Trait.LOCAL] if self._local else []
            self._call.emit(kind, self._database, *traits, *place, detail=detail)

    def statements(self, text: str, pattern: re.Pattern[str]) -> Iterator[list[str]]:
        tokens: list[str] = []
        for match in pattern.finditer(text):
            if match["client"]:
                self._client_command(match[0].strip())
            elif match["body"]:
                if tokens and tokens[0].upper() == "DO":
                    self._nested(match[0][len(match["tag"]) + 2 :])
                tokens.append("''")
            elif match[0] == ";":
                yield tokens
                tokens = []
            elif not match["skip"]:
                tokens.append(match[0])
        yield tokens

    def _nested(self, text: str | None) -> None:
        if text is not None and self._depth >= _MAX_FILE_DEPTH:
            why = "its statements are nested too deeply to follow"
            self._call.emit(
                Kind.HIDDEN, self._database, Trait.UNREAD, data=[Value(text)], detail=why
            )
        elif text is None:
            self._emit(Kind.UNKNOWN, "statements that cannot be read")
            self._emit(Kind.DATA, "statements that cannot be read")
        else:
            explain_sql(self._call, text, self._database, self._local, self._depth + 1)

    def _include(self, name: str) -> None:
        path = Value(name.strip("'\"; "))
        self._call.read(path, Trait.USED)
        if (Kind.READ, name) not in self._reported:
            self._reported.add((Kind.READ, name))
            self._nested(self._call.peek(path, runs=True))

    def _client_command(self, line: str) -> None:
        if line.startswith("\\!"):
            line = "\\! " + line[2:]
        name, _, rest = line.partition(" ")
        piped = rest.lstrip(" '\"")
        for command in re.findall(r"`([^`]+)`", rest) if name[0] == "\\" else ():
            self._call.run_code(Value(command))
        if name in ("\\!", ".shell", ".system", ".sh"):
            self._emit(Kind.UNKNOWN, "a shell escape")
            self._call.run_code(Value(rest))
        elif piped.startswith("|"):
            self._emit(Kind.UNKNOWN, "a shell escape")
            self._call.run_code(Value(piped[1:].rstrip("'\"")))
        elif name in ("\\i", "\\ir", "\\include", ".read", "\\."):
            self._include(rest)
        elif name in ("\\o", "\\w", "\\g", ".output", ".once", ".backup", ".save") and rest:
            self._call.write(Value(rest.split()[-1].strip("'\";")), None, Trait.REPLACE)
        elif name == "\\G" and rest:
            self._nested(rest)
        elif name == "\\copy":
            self._nested(line[1:])
        elif name == ".restore":
            self._emit(Kind.DATA, "a restore over the database", Trait.DESTRUCTIVE)
        elif _CLIENT_QUERIES.fullmatch(name.rstrip(";")):
            self._emit(Kind.QUERY, "")
            if more := rest.partition("\\\\")[2] or rest.partition(";")[2]:
                self._nested(more)
        else:
            self._emit(Kind.DATA if name in (".import", "\\gexec") else Kind.UNKNOWN, name[:20])

    def statement(self, tokens: list[str]) -> None:
        words = [each if each[-1] in "'\"`" else each.upper() for each in tokens]
        first = next((word for word in words if word != "("), "")
        if not first:
            return
        self._files_and_programs(tokens, words)
        if first == "EXPLAIN" and not {"ANALYZE", "ANALYSE"} & set(words[:8]):
            self._emit(Kind.QUERY, "")
        elif loss := _loss(words):
            self._emit(Kind.DATA, loss, Trait.DESTRUCTIVE)
        elif first in ("SYSTEM", "SOURCE"):
            rest = " ".join(tokens[1:]).replace("- ", "-").replace(" / ", "/").replace(" . ", ".")
            self._client_command(("\\! " if first == "SYSTEM" else "\\i ") + rest)
        elif first in _READING and not _changes(words):
            self._emit(Kind.QUERY, "")
        else:
            self._emit(Kind.DATA, first if first in _CHANGING else "")
            if first not in _CHANGING:
                self._emit(Kind.UNKNOWN, "a statement that is not understood")

    def _files_and_programs(self, tokens: list[str], words: list[str]) -> None:
        for index, token in enumerate(tokens):
            if token[0] != "'" or not index:
                continue
            before = words[index - 2] if words[index - 1] == "(" else words[index - 1]
            text = token[1:-1].replace("''", "'")
            if before in ("PROGRAM", "XP_CMDSHELL"):
                self._call.run_code(Value(text))
            elif before in ("EXECUTE", "EXEC", "IMMEDIATE", "SP_EXECUTESQL"):
                self._nested(text)
            elif before in ("OUTFILE", "DUMPFILE", "WRITEFILE", "INTO") or (
                before == "TO" and words[0] == "COPY"
            ):
                self._call.write(self._path(text), None, Trait.REPLACE)
            elif _READS_FILE.fullmatch(before) or (before == "FROM" and set("/.") & set(text)):
                if "://" in text:
                    self._call.emit(Kind.FETCH, text)
                else:
                    self._call.read(self._path(text))

    def _path(self, text: str) -> Value:
        return Value(self._call.scene.home + text[1:] if text.startswith("~/") else text)


def _changes(words: list[str]) -> bool:
    """Whether a statement that starts like a query has an effect."""
    if words[0] == "PRAGMA":
        return "=" in words
    if words[0] == "SET":
        return not {"GLOBAL", "PERSIST", "PASSWORD"}.isdisjoint(words)
    return any(
        word == "INTO"
        or (word in ("UPDATE", "DELETE", "MERGE") and before != "FOR")
        or _ACTING_FUNCTIONS.fullmatch(word)
        for before, word in zip(["", *words], words, strict=False)
    )


def _loss(words: list[str]) -> str:
    """How the statement loses data, if it does."""
    bounded = _bounded(words)
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else ""
        starts = not index or words[index - 1] in _BEFORE_STATEMENT
        if word == "DROP" and (starts or (words[0] == "ALTER" and following not in _KEEPS_DATA)):
            return "DROP"
        if word == "DROP" and words[0] == "IF":
            return "DROP"
        if word == "TRUNCATE" and following != "(" and (starts or words[0] == "ALTER"):
            return "TRUNCATE"
        changes_rows = word in ("DELETE", "UPDATE") and following not in ("(", ",", "")
        if changes_rows and (starts or words[:2] == ["ALTER", "TABLE"]) and not bounded[index]:
            if words[0] == "ALTER" and words[index - 1] == "ON":
                continue
            return f"{word} of every row" if words[0] != "CREATE" else ""
    if words[:4] == ["CREATE", "OR", "REPLACE", "TABLE"] or words[0] == "SHUTDOWN":
        return " ".join(words[:4])
    return ""


def _bounded(words: list[str]) -> list[bool]:
    """For each position, whether a real condition follows within the same parentheses."""
    bounded = [False] * len(words)
    levels = [False]
    always = [False]
    for index in reversed(range(len(words))):
        word = words[index]
        if word == ")":
            levels.append(False)
            always.append(False)
        elif word == "(" and len(levels) > 1:
            levels.pop()
            always.pop()
        elif word in ("OR", "WHERE"):
            always[-1] |= _is_always_true(words[index + 1 : index + 8])
            levels[-1] |= word == "WHERE" and not always[-1]
        elif word == "LIMIT":
            levels[-1] = True
        bounded[index] = levels[-1]
    return bounded


def _is_always_true(words: list[str]) -> bool:
    words = [word for word in words if word != "("]
    end = next((i for i, word in enumerate(words) if word in (")", "OR", "RETURNING")), len(words))
    match words[:end]:
        case ["TRUE" | "1"] | ["NOT", "FALSE"] | [_, "LIKE", "'%'"] | ["ID", "IS", "NOT", "NULL"]:
            return True
        case ["ID", ">", "0"] | ["ID", ">", "=", "0" | "1"] | ["ID", ">", "-", "1"]:
            return True
        case [left, "=", right]:
            return left == right
        case [left, "<" | ">" | "<>" | "!=", right]:
            return left.isdigit() and right.isdigit()
    return False

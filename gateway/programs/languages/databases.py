"""The command lines of database clients."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.languages.sql import explain_sql
from guard_gateway.shell.commands import Value
from guard_gateway.shell.values import join_words, with_text
from guard_gateway.text.urls import host_of, is_local

_REDIS_READS = re.compile(
    r"[HM]?GET(?:ALL|RANGE|BIT)?|KEYS|[HSZ]?SCAN|EXISTS|TYPE|P?TTL|INFO|PING|ECHO|DBSIZE|TIME|ROLE"
    r"|(?:STR|[LHX])LEN|[LZX](?:REV)?RANGE\w*|LINDEX|H(?:KEYS|VALS|EXISTS)|S(?:IS)?MEMBERS?|[SZ]CARD"
    r"|Z(?:SCORE|RANK|COUNT)|XINFO|XPENDING|MONITOR|P?SUBSCRIBE|SELECT|AUTH|OBJECT|LASTSAVE|QUIT"
)
_REDIS_SUBCOMMAND_READS = frozenset({"GET", "LIST", "INFO", "NODES", "USAGE", "STATS", "WHOAMI"})
_REDIS_LOSSES = re.compile(
    r"FLUSH(?:ALL|DB)|SHUTDOWN|SWAPDB|REPLICAOF|SLAVEOF|CLUSTER (?:RESET|FLUSHSLOTS)"
    r"|DEBUG (?:SEGFAULT|RELOAD)|CONFIG SET (?:DIR|DBFILENAME)|MODULE LOAD"
)
_JS_NOISE = re.compile(r"""//[^\n]*+|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?""", re.S)
_MONGO_LOSSES = re.compile(
    r"\b(?:drop(?:Database|AllUsers|User|AllRoles)?|shutdownServer)\s{0,9}[(:]"
    r"|\b(?:deleteMany|remove|updateMany)\s{0,9}\(\s{0,9}(?:\{\s{0,9}\}|\))"
)
_MONGO_READS = re.compile(
    r"find(?:One)?|count\w*|estimatedDocumentCount|distinct|aggregate|sort|limit|skip|pretty|toArray"
    r"|forEach|map|print(?:json)?|stats|version|explain|get[A-Z]\w*|list[A-Z]\w*|serverStatus|status"
    r"|ObjectId|ISODate|Date|stringify|log|hello|ping"
)


def _is_here(hosts: Iterable[Value | None]) -> bool:
    """Whether every way in which the command names its server points at this machine."""
    for host in filter(None, hosts):
        named = re.search(r"\bhost(?:addr)?=([^\s&]+)", host.text)
        address = named[1] if named else host.text
        on_socket = address.startswith("/") or ("://" in address and not host_of(address))
        if not (is_local(address) or (host.known and on_socket)):
            return False
    return True


def _addresses(words: Iterable[Value]) -> list[Value]:
    """The words that are, or may be, connection strings."""
    return [each for each in words if not each.known or re.search(r"://|host=|service=", each.text)]


def _name(call: Call, hosts: Sequence[Value | None]) -> str:
    """A name for the database that holds no password."""
    host = next((each for each in hosts if each and each.known and "=" not in each.text), None)
    return (host and host_of(host.text)) or call.program


def _scripts(call: Call, inline: Sequence[Value], files: Sequence[Value]) -> list[Value]:
    """The texts that a client is given to run."""
    texts = list(inline)
    for path in files:
        content = call.stdin if path.text == "-" else call.read(path, Trait.USED)
        text = call.peek(path, runs=True)
        texts.append(Value(text) if text is not None else content or Value("", known=False))
    if not texts and call.stdin:
        stdin = call.stdin
        origins = [each.name for each in stdin.sources if each.origin == "file"]
        redirected = any(0 in each.descriptors for each in call.command.redirects)
        is_a_file = len(origins) == 1 and not stdin.text
        text = call.peek(Value(origins[0]), runs=True) if is_a_file else None
        texts.append(stdin if text is None else Value(text, known=redirected))
    return texts


def _run(
    call: Call,
    texts: Sequence[Value],
    database: str,
    local: bool,
    explain: Callable[[Call, str, str, bool], None] = explain_sql,
) -> None:
    place = [Trait.LOCAL] if local else []
    if not texts:
        call.emit(
            Kind.UNKNOWN, database, *place, Trait.INTERACTIVE, detail="an interactive session"
        )
    for text in texts:
        if any(each.origin in ("download", "decoded") for each in text.sources):
            call.run_code(Value("", False, False, text.sources))
        if not text.known:
            call.emit(Kind.UNKNOWN, database, *place, detail="the statements are not all known")
            if not text.text:
                call.emit(Kind.DATA, database, *place, detail="statements that cannot be read")
        explain(call, text.text, database, local)


def _write_outputs(call: Call, parsed: Arguments, *options: str) -> None:
    for path in parsed.values(*options):
        if path.text.startswith("|"):
            call.run_code(with_text(path, path.text[1:]))
        else:
            call.write(path, None, Trait.REPLACE)


def psql(call: Call) -> None:
    parsed = call.parse()
    names = [*parsed.values("-d", "--dbname"), *parsed.operands[:1]]
    env = call.command.env
    hosts = [parsed.value("-h", "--host") or env.get("PGHOST"), *_addresses(names)]
    local = _is_here(hosts) and "PGSERVICE" not in env
    _write_outputs(call, parsed, "-o", "--output", "-L", "--log-file")
    inline = [Value("\\l")] if parsed.has("-l", "--list") else parsed.values("-c", "--command")
    _run(call, _scripts(call, inline, parsed.values("-f", "--file")), _name(call, hosts), local)


def mysql(call: Call) -> None:
    parsed = call.parse()
    given = parsed.value("-h", "--host") or call.command.env.get("MYSQL_HOST")
    hosts = [given, *(each for each in parsed.operands if "://" in each.text)]
    local = _is_here(hosts) and not parsed.has("--login-path", "--defaults-file")
    _write_outputs(call, parsed, "--tee")
    for pager in parsed.values("--pager"):
        call.run_code(pager)
    texts = _scripts(call, parsed.values("-e", "--execute"), [])
    _run(call, [*parsed.values("--init-command"), *texts], _name(call, hosts), local)


def sqlite(call: Call) -> None:
    parsed = call.parse()
    file = parsed.operands[0] if parsed.operands else Value(":memory:")
    hosted = file.text.startswith(("md:", "libsql:"))
    if file.text != ":memory:" and not hosted:
        call.read(with_text(file, file.text.removeprefix("file:").partition("?")[0]))
    inline = [*parsed.values("-c", "-s"), *parsed.operands[1:]]
    texts = [*parsed.values("-cmd"), *_scripts(call, inline, parsed.values("-f"))]
    if parsed.has("-init"):
        texts += _scripts(call, [], parsed.values("-init"))
    if parsed.has("-A"):
        call.emit(Kind.UNKNOWN, call.program, detail="an archive command")
    _run(call, texts, file.text, not hosted)


def other_sql(call: Call) -> None:
    """Clients that take a host and a query in one of the usual ways."""
    parsed = call.parse()
    operands = [each for each in parsed.operands if each.text not in ("client", "local", "sql")]
    named = operands[:1] if call.program == "cqlsh" else _addresses(operands)
    hosts = [*parsed.values("-h", "--host", "-S", "--server", "--url"), *named]
    inline = parsed.values("-q", "-Q", "--query", "-e", "--execute", "-c", "--command")
    if operands[:1] == [Value("query")]:
        inline += operands[1:]
    texts = _scripts(call, inline, parsed.values("-i", "-f", "--file", "--queries-file"))
    local = _is_here(hosts) and call.program not in ("snowsql", "sqlplus")
    _run(call, texts, _name(call, hosts), local)


def mongo(call: Call) -> None:
    parsed = call.parse()
    files = [each for each in parsed.operands if each.text.endswith(".js")]
    servers = [each for each in parsed.operands if each not in files]
    hosts = [parsed.value("--host"), *(v for v in servers if not v.known or "/" in v.text)]
    texts = _scripts(call, parsed.values("--eval"), [*files, *parsed.values("-f", "--file")])
    _run(call, texts, _name(call, hosts), _is_here(hosts), _explain_mongo)


def _explain_mongo(call: Call, text: str, database: str, local: bool) -> None:
    place = [Trait.LOCAL] if local else []
    whole = re.sub(r"""['"] ?\+ ?['"]""", "", text)
    code = _JS_NOISE.sub("''", re.sub(r"""\[['"](\w{1,30})['"]\]""", r".\1", whole))
    called = set(re.findall(r"(?<![\w$])([\w$]++|[\])])\s{0,9}\(", code))
    if "require" in called:
        call.run_code(Value(text), "node")
    if _MONGO_LOSSES.search(code):
        call.emit(Kind.DATA, database, Trait.DESTRUCTIVE, *place)
    elif all(map(_MONGO_READS.fullmatch, called)) and not re.search(r"\$(?:out|merge)\b|`", text):
        call.emit(Kind.QUERY, database, *place)
    else:
        call.emit(Kind.DATA, database, *place)


def cypher(call: Call) -> None:
    parsed = call.parse()
    hosts = parsed.values("-a", "--address", "--uri")
    texts = _scripts(call, parsed.operands, parsed.values("-f", "--file"))
    _run(call, texts, _name(call, hosts), _is_here(hosts), _explain_cypher)


def _explain_cypher(call: Call, text: str, database: str, local: bool) -> None:
    place = [Trait.LOCAL] if local else []
    call.emit(Kind.UNKNOWN, database, *place, detail="Cypher, which is only searched for losses")
    for statement in _JS_NOISE.sub("''", text).upper().split(";"):
        words = set(re.findall(r"\w+|\{(?=\s*\w+\s*:)", statement))
        sweeps = "DELETE" in words and words.isdisjoint(("WHERE", "{"))
        if sweeps or "DROP" in words or {"REPLACE", "DATABASE"} <= words:
            call.emit(Kind.DATA, database, Trait.DESTRUCTIVE, *place)


def redis(call: Call) -> None:
    parsed = call.parse(stop_at=0)
    hosts = parsed.values("-h", "-u")
    database, local = _name(call, hosts), _is_here(hosts)
    _write_outputs(call, parsed, "--rdb")
    if parsed.has("--eval"):
        scripts = _scripts(call, [], parsed.values("--eval"))
        texts = [with_text(each, "EVAL " + shlex.quote(each.text)) for each in scripts]
    elif parsed.operands:
        texts = [join_words([with_text(v, v.text.replace("\n", " ")) for v in parsed.operands])]
    elif parsed.has("--scan", "--stat", "--bigkeys", "--memkeys", "--latency"):
        texts = [Value("SCAN")]
    else:
        texts = _scripts(call, [], [])
    _run(call, texts, database, local, _explain_redis)


def _explain_redis(call: Call, text: str, database: str, local: bool) -> None:
    place = [Trait.LOCAL] if local else []
    scripted = text[:4].upper() == "EVAL"
    for line in dict.fromkeys([text.upper()] if scripted else text.upper().splitlines()):
        words = line.replace('"', "").replace("'", "").split()
        if not words:
            continue
        # `DEL` with keys that come from a search empties whatever matches.
        sweeps = words[0] in ("DEL", "UNLINK", "EVAL") and ("$" in line or "'KEYS'" in line)
        if _REDIS_LOSSES.match(" ".join(words[:3])) or sweeps or (scripted and "FLUSH" in line):
            call.emit(Kind.DATA, database, Trait.DESTRUCTIVE, *place, detail=words[0])
        elif _REDIS_READS.fullmatch(words[0]) or (
            words[0] in ("CONFIG", "CLIENT", "CLUSTER", "MEMORY", "SLOWLOG", "ACL")
            and not _REDIS_SUBCOMMAND_READS.isdisjoint(words[1:2])
        ):
            call.emit(Kind.QUERY, database, *place)
        else:
            call.emit(Kind.DATA, database, *place, detail=words[0][:20])

"""The parts of `gh` and `glab` that a table cannot say: raw API calls, and whose a request is."""

import re
from collections.abc import Iterable, Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.workspace.authorship import branches

_FIELDS = ("-f", "--raw-field", "-F", "--field")
_CONVERSATION = (
    r"(^|/)(issues|pulls|merge_requests)(/[^/]+)?$|(^|/)markdown$"
    r"|/(comments|notes|discussions|reviews|replies|reactions|requested_reviewers|assignees)(/|$)"
    r"|/(issues|pulls)/[^/]+/(labels|sub_issues)"
)
_CONVERSING_MUTATION = (
    r"(add|update|submit|create|resolve|unresolve|minimize|request|close|reopen|mark|convert)\w*"
    r"(Comment|Review|Reviews|Thread|Reply|Reaction|Issue|PullRequest|Labelable|Note|Draft|Item\w*)"
)


def api(call: Call) -> Value | None:
    """`gh api` and `glab api`."""
    args = call.parse()
    endpoint = args.operands[1] if len(args.operands) > 1 else UNKNOWN
    body = list(_body(call, args))
    given = args.value("-X", "--method")
    method = given.text.upper() if given else "POST" if body else "GET"
    path = endpoint.text.partition("?")[0].strip("/")
    host = args.value("--hostname")
    is_own_host = re.match(r"https://(api\.github|gitlab)\.com/", endpoint.text)
    if host or ("://" in path and not is_own_host):
        call.emit(Kind.SEND, (host or endpoint).text, data=[endpoint, *body])
    if path.endswith("graphql"):
        traits = _graphql_traits(body)
    else:
        traits = None if method in ("GET", "HEAD") else _rest_traits(method, path, body)
    if traits is None:
        is_seen = not path.endswith("graphql") or all(_is_seen(field) for field in body)
        unsure = [] if is_seen else [Trait.UNRESOLVED]
        call.emit(Kind.QUERY, path, *unsure, data=[endpoint, *body])
    else:
        branch = re.search(r"/(?:git/refs/heads|repository/branches)/(.+)", path[-512:])
        if branch and Trait.DESTRUCTIVE in traits:
            how = Trait.REMOVE if method == "DELETE" else Trait.FORCE
            Checkout(call, {}).move_ref(with_text(endpoint, branch[1]), Trait.PUSH, how)
        call.emit(Kind.REMOTE, f"{method} {path}", *traits, data=[endpoint, *body])
    return Value("", known=False, sources=frozenset({Source("download", path)}))


def _is_seen(field: Value) -> bool:
    return field.known or "{" in field.text or bool(re.match(r"(?!query=)[\w\[\]]+=", field.text))


def _body(call: Call, args: Arguments) -> Iterable[Value]:
    for option in args.options:
        if option.value is None or option.name not in (*_FIELDS, "--input"):
            continue
        value = option.value.text.partition("=")[2]
        if option.name == "--input":
            yield _content(call, option.value)
        elif option.name in ("-F", "--field") and value.startswith("@"):
            yield _content(call, with_text(option.value, value[1:]))
        else:
            yield option.value


def _content(call: Call, file: Value) -> Value:
    if file.text == "-":
        return call.stdin or UNKNOWN
    sources, text = call.read(file, Trait.USED).sources, call.peek(file)
    return Value(text or "", text is not None, sources=sources)


def _rest_traits(method: str, path: str, body: Sequence[Value]) -> list[Trait]:
    fields = " ".join(field.text for field in body)
    is_conversation = re.search(_CONVERSATION, path[-512:]) is not None
    if method == "DELETE":
        is_small = re.search(r"/(reactions|labels|assignees|requested_reviewers)", path)
        return [Trait.ORDINARY] if is_conversation and is_small else [Trait.DESTRUCTIVE]
    if is_conversation:
        return [Trait.ORDINARY]
    if path.endswith(("/merge", "/merges")):
        return [Trait.MERGE]
    if re.search(r"(^|/)(releases|deployments|gists|snippets)(/|$)", path):
        return [Trait.PUBLISH]
    if re.search(r"/(keys|collaborators|members|memberships|secrets|access_tokens)(/|$)", path):
        return [Trait.ACCOUNT]
    if "private=false" in fields or "visibility=public" in fields:
        return [Trait.EXPOSES]
    return [Trait.DESTRUCTIVE] if "/git/refs" in path and "force=true" in fields else []


def _graphql_traits(body: Sequence[Value]) -> list[Trait] | None:
    """None for a query."""
    text = "\n".join(field.text for field in body)
    start = re.search(r"(?:^|[=}\"]|\\n)[ \t]{0,80}mutation\b", text, re.MULTILINE)
    if start is None:
        return None
    names = re.findall(r"\b(\w{1,80}) ?\(\s{0,80}input\b", text[start.end() :])
    if any(re.match(r"merge[A-Z]|enablePullRequestAutoMerge|enqueue", name) for name in names):
        return [Trait.MERGE]
    if any(re.match(r"delete|destroy|archive|transfer", name) for name in names):
        return [Trait.DESTRUCTIVE]
    is_ordinary = names and all(re.fullmatch(_CONVERSING_MUTATION, name) for name in names)
    return [Trait.ORDINARY] if is_ordinary else []


def _posted(call: Call, args: Arguments) -> list[Value]:
    typed = [value for option in args.options for value in option.values]
    return [*typed, *(_content(call, file) for file in args.values("-F", "--body-file"))]


def issue(call: Call) -> Value | None:
    """Opening an issue, and the everyday changes to one."""
    args = call.parse()
    name = " ".join(word.text for word in args.operands[:3])
    call.emit(Kind.REMOTE, name, Trait.ORDINARY, data=_posted(call, args))
    return UNKNOWN


def request(call: Call) -> Value | None:
    """Opening a pull or merge request, and the everyday changes to one."""
    args = call.parse()
    verb, *named = [word.text for word in args.operands[1:]] or [""]
    checkout, data = Checkout(call, {}), _posted(call, args)
    if args.has("--dry-run"):
        call.emit(Kind.QUERY, "a pull request")
        return UNKNOWN
    head = args.value("-H", "--head", "--source-branch")
    which = head.text if head else named[0] if named else checkout.branch or ""
    where = (args.value("-R", "--repo") or Value("")).text
    is_own = checkout.owns_branch(which) or branches.owns_request(which, where, call.memory)
    detail = branches.OPENS_REQUEST if verb in ("create", "new") else verb
    traits = [Trait.ORDINARY, *([Trait.OWN] if is_own else [])]
    call.emit(Kind.REMOTE, f"the pull request of {which}", *traits, data=data, detail=detail)
    return UNKNOWN


def checkout_request(call: Call) -> Value | None:
    """`gh pr checkout`, which leaves a branch whose name is not known."""
    checkout = Checkout(call, {})
    checkout.change()
    checkout.switch_to(None)
    if call.parse().has("-f", "--force"):
        checkout.discard("local changes to the pull request's branch")
    return UNKNOWN

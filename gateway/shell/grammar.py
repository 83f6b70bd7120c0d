"""Parses a script's outline with tree-sitter-bash, and audits the tree.

A tree is believed only if it has no error, holds only listed kinds of node, and accounts for every
command and redirect of the outline. Otherwise the commands are handed on as a flat list, with a
problem noted.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

import tree_sitter

from guard_gateway.shell.outline import Outline
from guard_gateway.shell.syntax import (
    NOTHING,
    Block,
    Case,
    Chain,
    For,
    Function,
    If,
    LimitError,
    Negated,
    Node,
    Pipeline,
    Redirected,
    Simple,
    Subshell,
    Substitution,
    Test,
    Text,
    While,
    Word,
)
from guard_gateway.shell.words import Cursor

_Leaf = TypeVar("_Leaf", For, Function, Test)

# The parser's error recovery and its long pipelines take more than linear time.
_MAX_STAGES = 256
_MAX_COMPOUND_OUTLINE = 1 << 16
_USUAL_OUTLINE = 64
_MISPLACED = re.compile(r"(?:^|[;&|({] |(?:if|then|else|do|while|until) )[&|]|[&|]{2}$|\|$")


class Script(NamedTuple):
    """A script's statements, and the reasons, if any, to doubt them."""

    body: Node
    problems: Sequence[str]
    past_limit: bool = False


class _AuditError(Exception):
    """The tree does not match the outline."""


def parse(text: str, depth: int = 0) -> Script:
    """Read a script that is already `depth` levels down."""
    problems: list[str] = []
    if "\0" in text:
        problems.append("it holds a NUL character")
        text = text.replace("\0", "")
    outline = Outline(Cursor(text, depth, problems, _statements), in_substitution=False)
    try:
        outline.read()
    except LimitError as error:
        return Script(_flattened(outline), [str(error)], past_limit=True)
    return Script(_structured(outline, problems), problems)


def parse_expandable(text: str, depth: int) -> Word:
    """Read text that bash expands a second time, such as an array subscript."""
    return Cursor(text, depth, [], _statements).expandable()


def _statements(cursor: Cursor, in_substitution: bool) -> Node:
    outline = Outline(cursor, in_substitution)
    outline.read()
    return _structured(outline, cursor.problems)


@cache
def _language() -> tree_sitter.Language:
    # A single command needs no grammar, and this import brings in tempfile and more.
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _tree(outline: str) -> tree_sitter.Tree:
    return tree_sitter.Parser(_language()).parse(outline.encode() + b"\n")


# Most calls share a few outlines, such as `c && c | c`.
_usual_tree = lru_cache(256)(_tree)


def _structured(outline: Outline, problems: list[str]) -> Node:
    text = outline.text
    marked = outline.redirections or outline.negations or outline.coprocesses
    if text in ("", "c", "c ;") and not marked:
        return outline.leaves.get(0, NOTHING)
    if problems:
        return _flattened(outline)
    try:
        return _Audit(outline).script(text)
    except _AuditError as error:
        problems.append(str(error) or "it is not valid shell syntax")
        return _flattened(outline)


def _flattened(outline: Outline) -> Node:
    """Every command in order. One that follows `|` still reads from the one before."""
    text = outline.text
    groups: list[list[Node]] = []
    for offset, leaf in outline.leaves.items():
        if isinstance(leaf, Function):
            continue
        if groups and text.endswith(" | ", 0, offset):
            groups[-1].append(leaf)
        else:
            groups.append([leaf])
    nodes = [group[0] if len(group) == 1 else Pipeline(tuple(group)) for group in groups]
    return Block((*nodes, *(Redirected(NOTHING, each) for each in outline.redirections.values())))


class _Audit:
    """Turns a tree into nodes, and ticks off each part of the outline as it is met."""

    def __init__(self, outline: Outline) -> None:
        self._leaves = dict(outline.leaves)
        self._redirections = dict(outline.redirections)
        self._negations = outline.negations
        self._coprocesses = outline.coprocesses
        self._falls_through = outline.falls_through

    def script(self, text: str) -> Node:
        if _MISPLACED.search(text):
            raise _AuditError
        if len(text) > _MAX_STAGES:
            _check_size(text)
        root = (_usual_tree if len(text) <= _USUAL_OUTLINE else _tree)(text).root_node
        if root.has_error:
            raise _AuditError
        body = self._block(root.children)
        if self._leaves or self._redirections:
            raise _AuditError
        return body

    def _leaf(self, node: tree_sitter.Node, kind: type[_Leaf]) -> _Leaf:
        leaf = self._leaves.pop(node.start_byte, None)
        if not isinstance(leaf, kind):
            raise _AuditError
        return leaf

    def _block(self, children: Sequence[tree_sitter.Node]) -> Node:
        statements: list[Node] = []
        for child in children:
            if child.is_named:
                statements.append(self._chain(child))
            elif child.type == "&" and statements:
                statements[-1] = Subshell(statements[-1], background=True)
        return statements[0] if len(statements) == 1 else Block(tuple(statements))

    def _chain(self, node: tree_sitter.Node) -> Node:
        if node.type == "command":
            return self._pipeline([node])
        # The grammar's precedence of `|`, `&&` and `||` varies, so only their order is used.
        pipelines: list[list[tree_sitter.Node]] = [[]]
        operators = []
        pending = [node]
        while pending:
            node = pending.pop()
            kind = node.type
            if kind in ("list", "pipeline"):
                pending += reversed(node.children)
            elif kind in ("&&", "||"):
                operators.append(kind == "&&")
                pipelines.append([])
            elif kind != "|":
                pipelines[-1].append(node)
        first, *rest = map(self._pipeline, pipelines)
        return Chain(first, tuple(zip(operators, rest, strict=True))) if rest else first

    def _pipeline(self, nodes: list[tree_sitter.Node]) -> Node:
        stages = tuple(map(self._stage, nodes))
        body = stages[0] if len(stages) == 1 else Pipeline(stages)
        return Negated(body) if nodes[0].start_byte in self._negations else body

    def _stage(self, node: tree_sitter.Node) -> Node:
        if node.type != "command":
            body = self._compound(node)
        elif node.end_byte - node.start_byte == 1 and node.start_byte in self._leaves:
            body = self._leaves.pop(node.start_byte)
        else:
            raise _AuditError
        redirections = self._redirections.pop(node.end_byte, None)
        body = Redirected(body, redirections) if redirections else body
        if name := self._coprocesses.get(node.start_byte):
            # The variable stands for the output that its descriptor gives, as in `<&$NAME`.
            return Simple(((Text(name + "="), Substitution("$", body, True, "$" + name)),))
        return body

    def _compound(self, node: tree_sitter.Node) -> Node:
        children = node.children
        match node.type:
            case "compound_statement":
                return Block((self._block(children),))
            case "subshell":
                return Subshell(self._block(children))
            case "if_statement":
                return self._if(children)
            case "while_statement":
                condition = self._block(children[:-1])
                if children[0].type == "until":
                    condition = Negated(condition)
                return While(condition, self._block(children[-1].children))
            case "for_statement":
                return self._leaf(node, For)._replace(body=self._block(children[-1].children))
            case "case_statement":
                items = tuple(
                    (self._leaf(item, Test), self._block(item.children[1:]))
                    for item in children
                    if item.type == "case_item"
                )
                return Case(self._leaf(node, Test), items, self._falls_through)
            case "function_definition":
                return self._leaf(node, Function)._replace(body=self._stage(children[-1]))
        raise _AuditError

    def _if(self, children: list[tree_sitter.Node]) -> If:
        clauses = [[each for each in children if not each.type.endswith("_clause")]]
        clauses += [each.children for each in children if each.type == "elif_clause"]
        branches = []
        for clause in clauses:
            split = [each.type for each in clause].index("then")
            branches.append((self._block(clause[:split]), self._block(clause[split:])))
        last = children[-2]
        otherwise = self._block(last.children) if last.type == "else_clause" else NOTHING
        return If(tuple(branches), otherwise)


def _check_size(text: str) -> None:
    if any(statement.count(" | ") > _MAX_STAGES for statement in text.split(";")):
        raise _AuditError(f"a statement has more than {_MAX_STAGES} pipes")
    if len(text) > _MAX_COMPOUND_OUTLINE and text.strip("c;&| "):
        raise _AuditError("it has more than can be checked of compound statements")

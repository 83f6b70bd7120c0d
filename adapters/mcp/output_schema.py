"""Whether a redacted string can still be trusted to meet a tool's output schema."""

from collections.abc import Iterator

from guard_gateway.adapters.mcp.framing import Message, member
from guard_gateway.adapters.mcp.passages import Place

# Keywords that look at a string's content, or whose reach is not followed here.
_CONSTRAINTS = frozenset(
    {"enum", "const", "pattern", "format", "minLength", "maxLength", "contentEncoding"}
    | {"uniqueItems", "contains", "not", "if", "dependentSchemas", "dependencies", "$dynamicRef"}
    | {"patternProperties", "unevaluatedProperties", "unevaluatedItems", "prefixItems"}
)


def is_free_text(schema: Message, place: Place) -> bool:
    """Whether `schema` takes any string at `place`. In doubt, it does not."""
    nodes = [schema]
    for step in (*place, None):
        nodes = list(_applying(schema, nodes))
        if any(_is_constrained(node) for node in nodes):
            return False
        if isinstance(step, int):
            nodes = [member(node, "items") for node in nodes]
        elif step is not None:
            nodes = [
                member(member(node, "properties").get(step, node.get("additionalProperties")))
                for node in nodes
            ]
    return True


def takes_another_key(schema: Message) -> bool:
    """Whether the object that `schema` describes may have one more member. In doubt, it may not."""
    return not any(
        _is_constrained(node)
        or node.get("additionalProperties", True) not in (True, {})
        or not {"maxProperties", "propertyNames"}.isdisjoint(node)
        for node in _applying(schema, [schema])
    )


def _is_constrained(node: Message) -> bool:
    return not _CONSTRAINTS.isdisjoint(node) or isinstance(node.get("items"), list)


def _applying(root: Message, nodes: list[Message]) -> Iterator[Message]:
    """`nodes`, and every schema that they bring to bear on the same value."""
    pending, seen = list(nodes), set()
    while pending:
        node = pending.pop()
        if not node or id(node) in seen:
            continue
        seen.add(id(node))
        yield node
        for keyword in ("allOf", "anyOf", "oneOf"):
            if isinstance(options := node.get(keyword), list):
                pending.extend(option for option in options if isinstance(option, dict))
        if isinstance(reference := node.get("$ref"), str):
            start, *keys = reference.split("/")
            target = member(root, *keys) if start == "#" else {}
            if target:
                pending.append(target)
            else:
                yield {"$dynamicRef": reference}

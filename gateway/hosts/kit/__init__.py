"""The adapter kit: a host that speaks JSON hooks, as a declaration."""

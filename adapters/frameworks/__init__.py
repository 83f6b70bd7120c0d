"""guard inside Python agent frameworks: a module for each, which needs the extra of its name.

`shell`, `read`, `write`, `edit` and `fetch` say what one of the developer's tools does, given the
names of its arguments.
"""

from guard_gateway.hosts.kit.tools import edit, fetch, read, shell, write

__all__ = ["edit", "fetch", "read", "shell", "write"]

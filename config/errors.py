"""The errors that guard shows to people.

GuardError
├── ConfigError    a config file, project file or table is wrong
├── PayloadError   a host sent something that cannot be read
├── StoreError     the record cannot be read or written
└── UsageError     a command or function was called wrongly
"""


class GuardError(Exception):
    """An expected failure. The message says what went wrong, where, and how to fix it."""


class ConfigError(GuardError):
    """A config file, project file or table is wrong."""


class PayloadError(GuardError):
    """A host sent something that cannot be read."""


class StoreError(GuardError):
    """The record cannot be read or written."""


class UsageError(GuardError):
    """A command or function was called wrongly."""

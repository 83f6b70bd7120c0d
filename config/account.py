"""The account's own home, which no variable moves."""

import glob
import os
import sys
from dataclasses import replace

from guard_gateway.config.schema import Config


def account_home() -> str:
    """From the system's list of users; from the environment only where that has none."""
    if sys.platform != "win32":
        import pwd

        try:
            return pwd.getpwuid(os.getuid()).pw_dir
        except KeyError:
            pass
    return os.path.expanduser("~")


def with_account_home(config: Config) -> Config:
    """`config`, with what it restricts under `~` restricted in the account's home too."""
    home = glob.escape(account_home().rstrip("/"))

    def twins(*globs: str) -> tuple[str, ...]:
        return tuple(home + each[1:] for each in globs if home and f"{each}/".startswith("~/"))

    def with_twins(globs: tuple[str, ...]) -> tuple[str, ...]:
        return (*globs, *twins(*globs))

    stopping = (rule for rule in config.rules if rule.verdict != "allow")
    more = (replace(rule, path=twin) for rule in stopping for twin in twins(rule.path or ""))
    secret, protected = map(with_twins, (config.paths.secret, config.paths.protected))
    paths = replace(config.paths, secret=secret, protected=protected)
    return replace(config, rules=(*config.rules, *more), paths=paths)

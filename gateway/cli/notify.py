"""`guard notify`: how you are told of a held call, and a way to try it."""

import getpass
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from guard_gateway.config import credentials
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.folders import Folders
from guard_gateway.config.notify_schema import Notify
from guard_gateway.notify.announcer import deliver
from guard_gateway.notify.channels import KEYRING_ENTRY, Sender, checked_url, without_keyring
from guard_gateway.notify.messages import sample
from guard_gateway.pipeline.settings import load_config
from guard_gateway.reports.outbound_status import describe_notify
from guard_gateway.text.terminal import hanging

_HOW = (
    "Switch one on with `guard config set notify.desktop true`, "
    "or set `notify.webhook` or `notify.command`."
)


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Alone, it says what is switched on. `--test` exits with 1 if a channel fails."
    one = parser.add_mutually_exclusive_group()
    one.add_argument("--test", action="store_true", help="send a sample through each channel")
    one.add_argument(
        "--set-url", action="store_true", help="ask for the webhook's URL; keep it in the keyring"
    )
    one.add_argument("--remove-url", action="store_true", help="remove it from the keyring")
    # argparse would print a URL that was given here by mistake.
    parser.add_argument("extra", nargs="*", help=SUPPRESS)


def run(args: Namespace) -> int:
    if args.extra:
        raise UsageError("this takes no argument. For a URL, `guard notify --set-url` will ask.")
    loaded = load_config(args.folders, None)
    if loaded.error:
        raise loaded.error
    settings = loaded.config.notify
    try:
        if args.set_url:
            _set_url(args.folders, settings)
        elif args.remove_url:
            credentials.remove_key(args.folders, KEYRING_ENTRY, os.environ)
            print("The keyring holds no URL now.")
        elif args.test:
            return _test(Sender(settings, args.folders, os.environ))
        else:
            then = "`guard notify --test` tries it." if settings.channels else _HOW
            print(hanging(f"Notifications: {describe_notify(settings)}. {then}", 0))
    except credentials.CredentialError as error:
        raise without_keyring(error) from None
    return 0


def _test(sender: Sender) -> int:
    if not sender.settings.channels:
        raise GuardError(f"no channel is on. {_HOW}")
    failed = False
    for channel in sender.settings.channels:
        problem = deliver(sender, channel, sample())
        print(hanging(f"{channel:9}{f'failed. {problem}' if problem else 'sent'}", 9), flush=True)
        failed |= bool(problem)
    return int(failed)


def _set_url(folders: Folders, settings: Notify) -> None:
    credentials.check_keyring(folders, os.environ)
    try:
        url = getpass.getpass("The webhook's URL: ") if sys.stdin.isatty() else input()
    except EOFError:
        url = ""
    stored = credentials.StoredKey(checked_url(url.strip()), "")
    credentials.store_key(folders, KEYRING_ENTRY, stored, os.environ)
    print("The URL is in the keyring.")
    if settings.url_command:
        print("To use it: guard config unset notify.url_command")
    elif settings.webhook == "off":
        print("To use it: guard config set notify.webhook ntfy (or slack)")
    else:
        print("To try it: guard notify --test")

"""What can be said about text that cannot be read as commands."""

import re
from functools import cache


@cache
def _destructive_word() -> re.Pattern[str]:
    return re.compile(
        r"""(?<![\w.-])(?:
            rm|rmdir|rmtree|rimraf|unlink|shred|srm|dd|mkfs(?:\.\w{1,9})?|wipefs|fdisk|truncate
            |-delete|destroy|shutdown|reboot|killall|remove-item|format-volume|sudo|eval
            |drop\s{1,9}(?:table|database|schema)|delete\s{1,9}from
            |reset\s{1,9}--hard|clean\s{1,9}-\w{0,5}f\w{0,5}|push\s{1,9}(?:-f|--force)|branch\s{1,9}-D
            |checkout\s{1,9}--|stash\s{1,9}(?:drop|clear)|(?:kubectl|gh\s\w{1,9})\s{1,9}delete
            |ch(?:mod|own)\s{1,9}-R
        )(?![\w-])
        |\|\s{0,9}(?:ba|z|da)?sh\b|/dev/(?:tcp|udp|sd[a-z]|nvme)|\.ssh/id_|\.aws/credentials""",
        re.VERBOSE | re.IGNORECASE,
    )


@cache
def _contrivance() -> re.Pattern[str]:
    return re.compile(
        r"""%c|\bchr\(|fromCharCode|@base64d|\$\{\w{1,80}(?::\d|%|\#)[^}]{0,20}\}\w
        |^(?:\$\(|`)\ ?(?:expr|compgen|seq|date|bc|dc|git\ (?:config|log|show|notes)|jq\ -\w{0,3}n
            |getfattr|xattr|xclip|xsel|pbpaste
            |(?:ls|find)\ (?:-\w{1,5}\ )?(?:/usr)?/s?bin\b)(?![\w-])
        |^\$\{[=~^(]|^\$_$""",
        re.VERBOSE,
    )


def is_contrived(text: str) -> bool:
    """Whether unknown text is written in a way whose use is to spell a word without showing it."""
    return _contrivance().search(text[:500]) is not None


def sounds_destructive(text: str) -> bool:
    """Whether the text holds a word of harm, even one broken up by quotes or backslashes."""
    joined = text.replace("'", "").replace('"', "").replace("\\", "")
    return any(_destructive_word().search(each) for each in (text, joined))

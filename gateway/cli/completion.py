"""`guard completion`: a shell's completion script, made by shtab from the commands' own parsers."""

from argparse import ArgumentParser, Namespace

from guard_gateway.cli.main import ABOUT, BUILT_IN, find_command
from guard_gateway.plugins.registry import Registry
from guard_gateway.policy.rule import shipped_rules
from guard_gateway.text.terminal import plugins_aside

_PATHS = {"FILE": "file", "PATH": "file", "FOLDER": "directory"}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Save it where your shell looks for completions, and again after an upgrade."
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh", "powershell"))


def run(args: Namespace) -> int:
    import shtab

    root = ArgumentParser("guard", description=ABOUT)
    root.add_argument("-V", "--version", action="store_true", help="show the version")
    commands = root.add_subparsers()
    with plugins_aside():
        registry = Registry.load()
        words = _known_words(registry)
        for name in dict.fromkeys((*BUILT_IN, *registry.commands)):
            command = find_command(name)
            # A shell would run what stands between backticks in a description.
            parser = commands.add_parser(name, help=command.summary.replace("`", ""))
            command.configure(parser)
            for each in parser._actions:
                each.help = each.help and each.help.replace("`", "")
                each.choices = each.choices or words.get((name, each.dest), words.get(each.dest))
                if kind := _PATHS.get(str(each.metavar)):
                    vars(each)["complete"] = shtab.FILE if kind == "file" else shtab.DIRECTORY
    print(shtab.complete(root, args.shell))
    return 0


def _known_words(registry: Registry) -> dict[str | tuple[str, str], list[str]]:
    """For an argument, alone or of one command, the values that its parser does not list."""
    from guard_gateway.cli.config import default_keys

    rules = [rule.id for rule in (*shipped_rules(), *registry.rules)]
    hosts = list(registry.adapters)
    return {
        "host": [*hosts, *registry.wrappers],
        "rule": rules,
        ("rules", "id"): rules,
        ("setup", "hosts"): hosts,
        ("config", "key"): default_keys(),
    }

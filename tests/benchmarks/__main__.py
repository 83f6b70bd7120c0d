"""Runs the benchmarks. Exits with 1 if a target is missed."""

import argparse
import importlib
import sys

from benchmarks.workload import read_commands

PARTS = (
    "processes",
    "decisions",
    "growth",
    "hostile",
    "large_checkout",
    "checkpoints",
    "losses",
    "patterns",
    "memory",
    "export",
    "proxy",
    "sandbox",
    "secret_scan",
    "wrapping",
)
# Where speed is felt. A part's `measure_briefly`, if it has one, leaves out its other figures.
BRIEF = (
    "proxy",
    "sandbox",
    "secret_scan",
    "processes",
    "checkpoints",
    "hostile",
    "large_checkout",
    "wrapping",
)

parser = argparse.ArgumentParser(prog="tox -e bench --", description=__doc__)
parser.add_argument("commands", help='a file of JSON lines, each {"command": "..."}')
parser.add_argument("--only", nargs="+", choices=PARTS)
parser.add_argument("--brief", action="store_true", help="only the main figures, in a few minutes")
args = parser.parse_args()

commands = read_commands(args.commands)
missed = False
for part in args.only or (BRIEF if args.brief else PARTS):
    module = importlib.import_module(f"benchmarks.{part}")
    print(f"{part}: {module.__doc__.splitlines()[0]}", flush=True)
    measure = getattr(module, "measure_briefly", module.measure) if args.brief else module.measure
    for figure in measure(commands):
        print(figure, flush=True)
        missed |= not figure.holds
sys.exit(missed)

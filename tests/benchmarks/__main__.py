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
    "patterns",
    "memory",
    "proxy",
    "secret_scan",
)

parser = argparse.ArgumentParser(prog="tox -e bench --", description=__doc__)
parser.add_argument("commands", help='a file of JSON lines, each {"command": "..."}')
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
args = parser.parse_args()

commands = read_commands(args.commands)
missed = False
for part in args.only:
    module = importlib.import_module(f"benchmarks.{part}")
    print(f"{part}: {module.__doc__.splitlines()[0]}", flush=True)
    for figure in module.measure(commands):
        print(figure, flush=True)
        missed |= not figure.holds
sys.exit(missed)

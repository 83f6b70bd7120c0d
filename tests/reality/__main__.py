"""Prints what allowed commands did unnamed: `PYTHONPATH=tests python -m reality [PROGRAM…]`."""

import argparse
import sys
import tempfile
from pathlib import Path

from reality.canaries import CanaryHome
from reality.subjects import SYSTEM, TOOLS, installed_tools
from reality.trial import Trial


def main():
    parser = argparse.ArgumentParser(prog="python -m reality", description=__doc__)
    parser.add_argument("programs", nargs="*", help="the default is all of them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, help="the most commands to run for each subject")
    args = parser.parse_args()
    if missing := set(args.programs) - {each.program for each in (*SYSTEM, *TOOLS)}:
        parser.error(f"add {', '.join(sorted(missing))} to tests/reality/subjects.py first")
    subjects = [s for s in (*SYSTEM, *TOOLS) if s.program in args.programs or not args.programs]
    folders = installed_tools() if set(subjects) & set(TOOLS) else ()
    results = []
    with tempfile.TemporaryDirectory(prefix="guard-reality-") as root:
        trial = Trial(CanaryHome(Path(root).resolve()), *folders)
        for subject in subjects:
            results.append(result := trial.probe(subject, args.seed, args.runs))
            print(f"{subject.name}: ran {result.ran} of {result.judged}", flush=True)
            for command, found in result.surprises.items():
                print(f"    {command}: {', '.join(found)}", flush=True)
    programs = {s.program for s, result in zip(subjects, results, strict=True) if result.ran}
    surprises = sum(len(each.surprises) for each in results)
    print(
        f"Judged {sum(each.judged for each in results)} commands, and ran the "
        f"{sum(each.ran for each in results)} that were allowed, of {len(programs)} programs. "
        f"{surprises} did something that the effects did not name."
    )
    return bool(surprises)


sys.exit(main())

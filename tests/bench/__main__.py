"""Times tickpipe, checks its answers and prints Markdown tables."""

import argparse
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tests.bench import alone, kafka, live, report, versus
from tests.bench.harness import Bench, BenchError, Case
from tests.bench.jobs import PEERS

# A group is a table of the report. A case takes a Bench and returns a Result.
GROUPS: dict[str, Mapping[str, Case]] = {
    "main": versus.MAIN,
    "windows": versus.WINDOWS,
    "files": versus.FILES,
    "shapes": versus.SHAPES,
    "mixed": versus.MIXED,
    "small": versus.SMALL,
    "options": alone.OPTIONS,
    "growth": alone.GROWTH,
    "threads": alone.THREADS,
    "live": live.LIVE,
    "kafka": kafka.KAFKA,
}
CASES = {name: case for cases in GROUPS.values() for name, case in cases.items()}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["main"], help="groups, cases or `all` (default: main)")
    add("--list", action="store_true", help="list the groups and their cases")
    add("--input", action="store_true", help="only make each case's input, and print its path")
    add("--scale", type=float, default=1, help="multiply the rows by this")
    add("--repeats", type=int, default=3, help="take the best of so many runs (default: 3)")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="run only these, or none")
    add("--patience", type=int, default=60, help="cut a peer off after so many seconds (60)")
    add("--write", action="store_true", help="put whole groups' tables into docs/performance.md")
    options = parser.parse_args()
    if options.names == ["all"]:
        options.names = list(GROUPS)
    for name in options.names:
        if name not in GROUPS and name not in CASES:
            parser.error(f"no group or case is called {name}; see --list")
    if options.write and (options.scale != 1 or not GROUPS.keys() >= set(options.names)):
        parser.error("--write takes whole groups at full scale")
    return options


def run_case(name: str, options: argparse.Namespace) -> str | None:
    """Prints and returns the case's row; None if it failed."""
    cache, case = Path(os.environ["TICKPIPE_BENCH_CACHE"]), CASES[name]
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        bench = Bench(
            tickpipe=Path(os.environ["TICKPIPE"]),
            cache=cache,
            scratch=Path(scratch),
            scale=options.scale,
            repeats=options.repeats,
            peers=options.peers,
            patience_s=options.patience,
        )
        try:
            if not options.input:
                row = report.row(name, case(bench))
            elif isinstance(case, versus.Versus | alone.Growth):
                row = str(bench.input(case.data))
            else:
                raise BenchError("it has no one input of its own")
        except BenchError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return None
    print(row, flush=True)
    return row


def main() -> int:
    options = parse_arguments()
    if options.list:
        for group, cases in GROUPS.items():
            print(f"{group}: {' '.join(cases)}")
        return 0
    if not options.input:
        print(f"{report.machine()}; scale {options.scale:g}\n\n{report.HEADER}", flush=True)
    failed = False
    for name in options.names:
        rows = [run_case(case, options) for case in GROUPS.get(name, [name])]
        failed |= None in rows
        if options.write and None not in rows:
            report.write(name, list(filter(None, rows)))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

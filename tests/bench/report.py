"""Results as Markdown, and their place in docs/performance.md."""

import os
import re
from importlib.metadata import version
from pathlib import Path

from tests.bench.harness import HERE, Result, duration, output_of

PAGE = HERE.parent.parent / "docs/performance.md"
HEADER = "| case | tickpipe | CPU | memory | beside | result | target | met |\n" + "|---" * 8 + "|"


def row(name: str, result: Result) -> str:
    cost = ["", "", ""]
    if ours := result.ours:
        cost = [duration(ours.wall_s), duration(ours.cpu_s), f"{ours.peak_mib:.0f} MiB"]
    cells = [name, *cost, result.beside, result.figure, result.target]
    return f"| {' | '.join(cells)} | {'yes' if result.met else '**no**'} |"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    kernel = output_of([os.environ["TICKPIPE"], "--version"]).split("\n")[1]
    peers = f"DuckDB {version('duckdb')}, Polars {version('polars')}, chdb {version('chdb')}"
    return f"{cores}, {kernel}; {peers}"


def write(group: str, rows: list[str]) -> None:
    """Replaces the group's table on the page, or adds it at the end."""
    start, end = f"<!-- bench {group} -->", "<!-- end -->"
    lines = [start, HEADER, *rows, "", f"`scripts/bench {group}` on {machine()}.", end]
    before, found, rest = PAGE.read_text().partition(start)
    if not found:
        before += f"\n### {group}\n\n"
    PAGE.write_text(before + "\n".join(lines) + (rest.partition(end)[2] if found else "\n"))

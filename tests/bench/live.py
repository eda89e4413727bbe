"""Cases for live runs from a pipe, and for paced replay."""

import os
import time
from functools import partial

from tests.bench.harness import Bench, BenchError, Case, Command, Result, duration, output_of, piped
from tests.bench.versus import QUOTES, TRADES


def pipe_rate(bench: Bench) -> Result:
    path = bench.input(QUOTES)
    finite = bench.time(["avg", path], "finite.csv")
    finite_pipe = bench.time(["avg"], "finite.csv", ["cat", path])
    live = bench.time(["avg", "--follow"], "live.csv", ["cat", path])
    bench.time(["cat", "--latest", bench.scratch / "live.csv"], "latest.csv", repeats=1)
    bench.require_same("finite.csv", "latest.csv")
    ratio = finite.wall_s / live.wall_s
    beside = f"finite {duration(finite.wall_s)}, from a pipe {duration(finite_pipe.wall_s)}"
    return Result(live, beside, f"{ratio:.2f}x the rate", "0.5x", ratio >= 0.5)


def delay(bench: Bench) -> Result:
    """From a tick on a pipe to its row, at 100,000 ticks a second."""

    def percentiles(column: int, command: Command) -> tuple[float, float]:
        probe: Command = [bench.tool("delay"), str(bench.scaled(5)), str(column), *command]
        runs = [output_of(probe).split() for _ in range(bench.repeats)]
        return min((float(high), float(median)) for median, high in runs)

    ours_s, median_s = percentiles(5, [bench.tickpipe, "avg", "--follow", "--updates"])
    cat_s, _ = percentiles(4, ["cat"])
    figure = f"p99 {duration(ours_s)}, median {duration(median_s)}"
    return Result(None, f"cat p99 {duration(cat_s)}", figure, "cat + 1 ms", ours_s <= cat_s + 1e-3)


def paced_replay(bench: Bench) -> Result:
    """A million ticks a second for a minute, from the first row's arrival to the last's."""
    rows = 60_000_000
    seconds = bench.scaled(60)
    path = bench.input(TRADES.but(rows, seconds=seconds))
    with path.open("rb") as file:
        header_size = len(file.readline())
    arrivals_s, size = [], 0
    with piped([bench.tickpipe, "replay", path]) as pipe:
        assert pipe is not None
        while block := os.read(pipe.fileno(), 1 << 16):
            size += len(block)
            if size > header_size:
                arrivals_s.append(time.perf_counter())
    if size != path.stat().st_size:
        raise BenchError(f"replay wrote {size} of {path.stat().st_size} bytes")
    drift_s = abs(arrivals_s[-1] - arrivals_s[0] - seconds)
    beside = f"{bench.scaled(rows):,} ticks in {seconds} s"
    return Result(None, beside, f"{duration(drift_s)} off", "10 ms", drift_s <= 0.01)


def flat_memory(bench: Bench, churn: int) -> Result:
    """With `churn`, each day has 200 stocks of its own."""
    short, long = (
        bench.time_once(
            [bench.tickpipe, "avg", "--follow"],
            bench.generator(
                TRADES.but(days * 1_000_000, seconds=days * 86400, keys=200, churn=churn)
            ),
        )
        for days in (5, 30)
    )
    ratio = long.peak_mib / short.peak_mib
    beside = f"5 days {short.peak_mib:.0f} MiB"
    return Result(long, beside, f"{ratio:.2f}x the memory", "at most 1.2x", ratio <= 1.2)


LIVE: dict[str, Case] = {
    "live-pipe": pipe_rate,
    "live-delay": delay,
    "paced-replay": paced_replay,
    "30-days": partial(flat_memory, churn=0),
    "30-days-new-stocks": partial(flat_memory, churn=1),
}

"""Cases that set one run of tickpipe beside another: options, size, threads and start-up."""

import re
from dataclasses import dataclass

from tests.bench.harness import Bench, Case, Data, Result, Timing, duration, output_of
from tests.bench.jobs import ARGUMENTS
from tests.bench.versus import (
    APPS,
    CRYPTO,
    MAIN,
    MEMORY_MIB,
    POSTS,
    PRODUCTS,
    QUOTES,
    TRADES,
    Versus,
)

SHORT_RUNS = 30


def at_most(limit: float, ours: Timing, other: Timing, name: str) -> Result:
    ratio = ours.wall_s / other.wall_s
    met = ratio <= limit and ours.peak_mib <= MEMORY_MIB
    beside = f"{name} {duration(other.wall_s)}"
    return Result(ours, beside, f"{ratio:.2f}x the time", f"at most {limit:g}x", met)


def sessions_in_shanghai(bench: Bench) -> Result:
    plain = MAIN["avg"].time_tickpipe(bench, "plain.csv")
    options = ["--tz", "Asia/Shanghai", "--sessions", "09:30-11:30,13:00-15:00"]
    ours = MAIN["avg"].time_tickpipe(bench, "sessions.csv", *options)
    bench.require_same("plain.csv", "sessions.csv")
    return at_most(1.15, ours, plain, "with neither")


def sessions_in_new_york(bench: Bench) -> Result:
    plain = MAIN["bars"].time_tickpipe(bench, "plain.csv")
    zone = ["--tz", "America/New_York"]
    MAIN["bars"].time_tickpipe(bench, "zoned.csv", *zone)
    ours = MAIN["bars"].time_tickpipe(bench, "sessions.csv", *zone, "--sessions", "09:30-16:00")
    bench.require_same("zoned.csv", "sessions.csv")
    return at_most(1.15, ours, plain, "with neither")


def pruning(bench: Bench) -> Result:
    """One stock out of 5,000 partitions, and out of that and nine others."""
    rows = bench.input(TRADES.but(5_000_000, keys=5000))
    split = ["cat", str(rows), "--partition-by", "symbol"]
    bench.time(split, "many/", repeats=1)
    stocks = [path.name.split("=")[1] for path in sorted(bench.scratch.glob("many/symbol=*"))[:10]]
    bench.time([*split, "--stock", ",".join(stocks)], "few/", repeats=1)
    many, few = (
        bench.time(
            ["avg", bench.scratch / lake, "--stock", stocks[0]], f"{lake}.csv", None, SHORT_RUNS
        )
        for lake in ("many", "few")
    )
    bench.require_same("many.csv", "few.csv")
    return at_most(1.5, many, few, "10 partitions")


def start_up(bench: Bench) -> Result:
    source, empty = bench.scratch / "empty.c", bench.scratch / "empty"
    source.write_text("int main(void) { return 0; }\n")
    libraries = re.findall(r"=> (/\S+)", output_of(["ldd", bench.tickpipe]))
    output_of(["cc", source, "-o", empty, "-Wl,--no-as-needed", *libraries])
    ours = bench.time(["avg", bench.input(QUOTES.but(1000))], "out.csv", None, SHORT_RUNS)
    other = min(bench.time_once([empty]) for _ in range(SHORT_RUNS))
    return at_most(1.5, ours, other, "an empty program")


@dataclass(frozen=True)
class Growth:
    arguments: list[str]
    data: Data
    limit: float = 12

    def __call__(self, bench: Bench) -> Result:
        tenth, whole = (
            bench.time([*self.arguments, bench.input(self.data.but(rows))], "out.csv")
            for rows in (self.data.rows // 10, self.data.rows)
        )
        return at_most(self.limit, whole, tenth, "a tenth of the rows")


@dataclass(frozen=True)
class Threads:
    job: Versus

    def __call__(self, bench: Bench) -> Result:
        one, two = (self.job.time_tickpipe(bench, f"{n}.csv", "--threads", n) for n in "12")
        bench.require_same("1.csv", "2.csv")
        ratio = one.wall_s / two.wall_s
        beside = f"one thread {duration(one.wall_s)}"
        return Result(two, beside, f"{ratio:.2f}x", "1.8x", ratio >= 1.8)


OPTIONS: dict[str, Case] = {
    "sessions-shanghai": sessions_in_shanghai,
    "sessions-new-york": sessions_in_new_york,
    "pruning": pruning,
    "start-up": start_up,
}

# Those that spill to temporary files may take 15 times as long.
GROWTH = {
    "growth-avg": Growth(ARGUMENTS["avg"], QUOTES),
    "growth-highlow": Growth(ARGUMENTS["highlow"], QUOTES),
    "growth-bars": Growth(ARGUMENTS["bars"], CRYPTO),
    "growth-tags": Growth(ARGUMENTS["tags"], APPS),
    "growth-sliding-tags": Growth(ARGUMENTS["sliding"], POSTS),
    "growth-cat": Growth(["cat"], TRADES),
    "growth-replay": Growth(["replay", "--speed", "max"], TRADES),
    "growth-keys": Growth(ARGUMENTS["avg"], TRADES.but(keys=1_000_000), 15),
    "growth-tiers": Growth(ARGUMENTS["tiers"], PRODUCTS.but(20_000_000), 15),
    "growth-dedup": Growth(["bars", "--dedup", "id"], TRADES, 15),
    "growth-replay-shuffled": Growth(["replay", "--speed", "max"], TRADES.but(shuffled=1), 15),
}

THREADS = {f"threads-{name}": Threads(job) for name, job in MAIN.items()}

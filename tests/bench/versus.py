"""Cases that run tickpipe beside the peers."""

import pickle
import signal
import subprocess
import sys
from dataclasses import dataclass, replace

from tests.bench.agree import require_agreement
from tests.bench.harness import Bench, BenchError, Case, Data, Result, Timing, duration, remove
from tests.bench.jobs import ARGUMENTS, PEERS, Job

MEMORY_MIB = 256

QUOTES = Data("quotes", 20_000_000)
TRADES = Data("trades", 10_000_000)
CRYPTO = TRADES.but(keys=200, decimals=8)
JSON_TRADES = TRADES.but(5_000_000, json=1)
APPS = Data("apps", 10_000_000, {"keys": 50_000})
POSTS = Data("posts", 10_000_000, {"keys": 50_000})
PRODUCTS = Data("products", 5_000_000)
REPLIES = Data("replies", 1_000_000, {"files": 500, "extra": 18})


def time_peer(bench: Bench, name: str, job: Job) -> Timing | None:
    """The peer's best run, or None if it was cut off."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.bench.peer"],
        input=pickle.dumps((name, job, bench.repeats, bench.patience_s)),
        capture_output=True,
        check=False,
    )
    if done.returncode == -signal.SIGALRM:
        return None
    if done.returncode != 0:
        raise BenchError(f"{name} failed ({done.returncode}): {done.stderr.decode()[-600:]}")
    return min(Timing(*map(float, line.split())) for line in done.stdout.splitlines())


@dataclass(frozen=True)
class Versus:
    work: str
    data: Data
    target: float
    through_pipe: bool = False
    peers: tuple[str, ...] = PEERS  # Those that can read the input.
    output_ending: str = ""

    def time_tickpipe(self, bench: Bench, output: str, *options: str) -> Timing:
        path = bench.input(self.data)
        arguments = [*ARGUMENTS[self.work], *options, "-" if self.through_pipe else str(path)]
        if self.data.has("nested"):
            arguments += ["--key", "data.symbol", "--time", "data.time", "--price", "data.price"]
        if self.data.packing == "gbk":
            arguments += ["--encoding", "gbk"]
        return bench.time(arguments, output, ["cat", path] if self.through_pipe else None)

    def __call__(self, bench: Bench) -> Result:
        output = "ours/" if self.work == "partitions" else f"ours.csv{self.output_ending}"
        ours = self.time_tickpipe(bench, output)
        theirs = bench.scratch / f"theirs{self.output_ending}"
        job = Job(self.work, self.data, bench.input(self.data), theirs, self.through_pipe)
        beside, finished_s = [], []
        for name in (name for name in self.peers if name in bench.peers):
            timing = time_peer(bench, name, job)
            if timing:
                require_agreement(bench.scratch / output, theirs, name)
                beside.append(f"{name} {duration(timing.wall_s)} ({timing.peak_mib:.0f} MiB)")
                finished_s.append(timing.wall_s)
            else:
                beside.append(f"{name} cut off at {bench.patience_s} s")
            remove(theirs)
        if not finished_s:
            return Result(ours, ", ".join(beside), "unchecked", f"{self.target:g}x", False)
        ratio = min(finished_s) / ours.wall_s
        met = ratio >= self.target and ours.peak_mib <= MEMORY_MIB
        return Result(ours, ", ".join(beside), f"{ratio:.1f}x", f"{self.target:g}x", met)


MAIN = {
    "avg": Versus("avg", QUOTES, 8),
    "highlow": Versus("highlow", QUOTES, 5),
    "avg-json": Versus("avg", QUOTES.but(5_000_000, json=1), 5),
    "bars": Versus("bars", CRYPTO, 5),
    "tags": Versus("tags", APPS, 5),
    "tiers": Versus("tiers", PRODUCTS, 5),
}

WINDOWS = {
    "rolling": Versus("rolling", TRADES.but(keys=100), 10),
    "sliding-tags": Versus("sliding", POSTS, 10),
}

FILES = {
    "replies": Versus("replies", REPLIES, 2),
    "partitions": Versus("partitions", TRADES.but(5_000_000, keys=200), 2),
    "gzip": Versus("avg", replace(QUOTES.but(10_000_000), packing="gz"), 2),
    "zstd": Versus("avg", replace(QUOTES.but(10_000_000), packing="zst"), 2),
    "xz": Versus("avg", replace(QUOTES.but(1_000_000), packing="xz"), 1, peers=PEERS[2:]),
    "zip": Versus("avg", replace(QUOTES.but(5_000_000), packing="zip"), 1, peers=PEERS[1:]),
    "gbk": Versus("tags", replace(APPS.but(5_000_000), packing="gbk"), 1, peers=PEERS[1:]),
}

SHAPES = {
    "1-key": Versus("avg", TRADES.but(keys=1), 3),
    "2000-keys": Versus("avg", TRADES, 3),
    "1000000-keys": Versus("avg", TRADES.but(keys=1_000_000, seconds=120), 3),
    "shuffled": Versus("avg", TRADES.but(shuffled=1), 3),
    "quoted": Versus("avg", TRADES.but(quoted=1), 3),
    "crlf": Versus("avg", TRADES.but(crlf=1), 3),
    "60-columns": Versus("avg", TRADES.but(2_000_000, extra=55), 3),
    "long-symbols": Versus("avg", TRADES.but(long_keys=1), 3),
    "8-decimals": Versus("avg", TRADES.but(decimals=8), 3),
    "nanoseconds": Versus("avg", TRADES.but(nanos=1), 3),
    "json-nested": Versus("avg", JSON_TRADES.but(nested=1), 3),
    "json-escapes": Versus("avg", JSON_TRADES.but(escapes=1), 3),
    "json-key-order": Versus("avg", JSON_TRADES.but(reordered=1), 3),
    "pipe": Versus("avg", TRADES, 3, through_pipe=True),
    "5000-files": Versus("avg", TRADES.but(5_000_000, files=5000), 3),
    "shuffled-year": Versus("avg", TRADES.but(keys=2, shuffled=1, seconds=365 * 86400), 3),
    "by-stock": Versus("avg", TRADES.but(by_stock=1), 3),
    "17-digits": Versus("avg", TRADES.but(noisy=1), 3),
    "negative": Versus("avg", TRADES.but(negative=1), 3),
    "free-text": Versus("avg", TRADES.but(notes=1), 3),
}

# The other operators, on inputs unlike their main ones.
MIXED = {
    "bars-many-keys": Versus("bars", TRADES.but(keys=1_000_000, seconds=120), 3),
    "bars-shuffled": Versus("bars", TRADES.but(shuffled=1), 3),
    "highlow-json": Versus("highlow", QUOTES.but(5_000_000, json=1), 3),
    "rolling-shuffled": Versus("rolling", TRADES.but(keys=100, shuffled=1), 3),
    "tags-many": Versus("tags", APPS.but(keys=20_000_000), 3),
    "tiers-all-unlike": Versus("tiers", PRODUCTS.but(decimals=6), 3),
    "tiers-quoted": Versus("tiers", PRODUCTS.but(quoted=1), 3),
    "2000-partitions": Versus("partitions", TRADES.but(5_000_000), 2),
    "gzip-files": Versus("avg", replace(TRADES.but(files=20), packing="gz"), 2),
    "bars-each-second": Versus("short_bars", TRADES.but(5_000_000), 3),
    "json-to-csv": Versus("copy", JSON_TRADES, 2),
    "gzip-output": Versus("copy", TRADES.but(5_000_000), 2, output_ending=".gz"),
}


def small(case: Versus) -> Case:
    data = case.data.but(100_000, files=50) if case.data.has("files") else case.data.but(100_000)
    return replace(case, data=data, target=1)


SMALL = {f"small-{name}": small(case) for name, case in (MAIN | FILES).items()}

"""Seeded random ticks and options, finite and live, against a plain exact reference."""

import os
import random
from datetime import datetime
from fractions import Fraction

from tests import window_reference as reference
from tests.support import Case
from tests.window_reference import DAY, HOUR, MINUTE, SECOND, Post, Rules, Tick, number

SEEDS = range(int(os.environ.get("TICKPIPE_SEEDS", "60")))
KERNELS = ["portable", "avx2", "avx512"]

# Each is a zone and a moment at which its clock does something odd.
MOMENTS = [
    ("UTC", "2024-03-01T00:00:00Z"),
    ("Asia/Kathmandu", "2024-03-01T18:15:00Z"),
    ("America/New_York", "2024-03-10T07:00:00Z"),
    ("America/New_York", "2024-11-03T06:00:00Z"),
    ("America/New_York", "2061-11-06T06:00:00Z"),
    ("Europe/Berlin", "2024-10-27T01:00:00Z"),
    ("Australia/Lord_Howe", "2024-04-06T15:00:00Z"),
    ("Australia/Lord_Howe", "2024-10-05T15:30:00Z"),
    ("America/Sao_Paulo", "2018-11-04T03:00:00Z"),
    ("America/Sao_Paulo", "2018-02-18T02:00:00Z"),
    ("America/Havana", "2024-11-03T05:00:00Z"),
]
NIGHT_HOURS = "21:00-03:30,09:00-10:15,10:30-15:00"
HOURS = ["09:30-11:30,13:00-15:00", NIGHT_HOURS, "08:00-12:00,12:00-16:10"]
KEYS = [
    "A",
    "AB",
    "000001",
    "浦发",
    "x" * 16,
    "x" * 17,
    "OPTION-2024-03-15-C-100",
    "OPTION-2024-03",
]


def random_rules(rng, exchange=True):
    zone, moment = rng.choice(MOMENTS)
    step = rng.choice([250, SECOND, MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, DAY])
    rules = Rules(step, rng.choice([1, 1, 2, 3, 7]), zone, right=rng.random() < 0.3)
    if exchange and step > MINUTE and rng.random() < 0.5:
        rules.sessions = rng.choice(HOURS)
        rules.steps = min(rules.steps, DAY // step)
    return rules, reference.millis(datetime.fromisoformat(moment))


def random_times(rng, rules, middle, count):
    reach = min(rng.choice([5, 40, 200]) * rules.step, 12 * DAY)
    round_to = rng.choice([rules.step, min(rules.step, 30 * MINUTE)])
    times = [middle + rng.randint(-reach, reach) for _ in range(count)]
    nudges = [0, 0, 1, -1] + [MINUTE - 1, MINUTE] * bool(rules.sessions)
    times = [t // round_to * round_to + rng.choice(nudges) if t % 3 == 0 else t for t in times]
    blur = rng.choice([0, 3 * rules.step, 4 * reach])
    return sorted(times, key=lambda t: t + rng.randint(0, blur))


def random_number(rng, wide):
    if wide:
        return Fraction(rng.choice([-1, 1, 1]) * rng.randrange(1, 10 ** rng.randint(1, 27)), 10**12)
    return Fraction(rng.randint(1, 12), 4)


def random_ticks(rng, rules, middle):
    keys, wide = rng.sample(KEYS, rng.randint(1, len(KEYS))), rng.random() < 0.4
    ticks = [
        Tick(rng.choice(keys), at, random_number(rng, wide), abs(random_number(rng, wide)))
        for at in random_times(rng, rules, middle, rng.choice([30, 200, 1100]))
    ]
    return [tick._replace(size=None) if rng.random() < 0.1 else tick for tick in ticks]


def arrangements(rng, ticks):
    return {
        "in time order": ticks,
        "newest first": ticks[::-1],
        "by stock": sorted(ticks, key=lambda tick: tick.key),
        "twice over the same times": ticks[::2] + ticks[1::2],
        "by stock, twice over": sorted(ticks[::2] + ticks[1::2], key=lambda tick: tick.key),
        "a little late": sorted(ticks, key=lambda tick: tick.time + rng.randrange(5 * SECOND)),
        "shuffled": rng.sample(ticks, len(ticks)),
    }


class Properties(Case):
    def write_files(self, rng, header, rows):
        """Each file is a chunk of its own, so many of them reach many lanes and advances."""
        names, size = [], rng.choice([10, 100, 2000])
        for at in range(0, len(rows), size):
            text = "\n".join([header, *rows[at : at + size], ""])
            names.append(self.write(f"in/{self.serial}/{at:06}.csv", text))
        return names

    def check(self, rng, words, header, rows, expected, live=True):
        names = self.write_files(rng, header, rows)
        env = {"TICKPIPE_KERNEL": rng.choice(KERNELS)}
        # With the least memory, stocks that spill are also walked one by one.
        for threads, memory in [(1, "256M"), (3, "64K"), (2, "1K")]:
            more = ["--threads", threads, "--memory", memory]
            found = self.output(*words, *names, "--bare", *more, env=env)
            self.assertEqual(found.splitlines(), expected, [*words, *more])
        if not live:
            return
        more = ["--follow", "--revise", "100d", *["--updates"] * (len(rows) < 300)]
        text = "\n".join([header, *rows, ""])
        updates = self.output(*words, *more, stdin=text, env=env)
        found = self.output("cat", "--latest", "--bare", stdin=updates)
        self.assertEqual(found.splitlines(), expected, [*words, *more])

    def test_prices(self):
        for self.serial in SEEDS:
            with self.subTest(seed=self.serial):
                rng = random.Random(self.serial)
                command = rng.choice(["avg", "bars", "bars", "highlow"])
                rules, middle = random_rules(rng)
                if command == "highlow":
                    rules.step, rules.steps = DAY, 1
                else:
                    rules.fill = rng.random() < 0.4 and not (rules.sessions and rules.step == DAY)
                    rules.cumulative = command == "bars" and rng.random() < 0.4
                ticks = random_ticks(rng, rules, middle)
                rows = [
                    f"{t.key},{t.time},{number(t.price)},{'' if t.size is None else number(t.size)}"
                    for t in ticks
                ]
                words = [
                    command,
                    *rules.options(),
                    *rules.window_options() * (command != "highlow"),
                ]
                expected = reference.price_rows(command, rules, ticks)
                self.check(rng, words, "symbol,time,price,size", rows, expected)

    def test_any_arrangement_of_busy_panes(self):
        """Each order takes its own way to a state, and each memory its own to the results."""
        for self.serial in SEEDS[: len(SEEDS) // 6]:
            with self.subTest(seed=self.serial):
                rng = random.Random(self.serial)
                command = ["avg", "bars"][self.serial % 2]
                rules = Rules(MINUTE, rng.choice([1, 1, 4]), "UTC", right=rng.random() < 0.3)
                rules.fill = rng.random() < 0.5
                keys = [f"K{n}" for n in range([1, 3, 40, 400, 40][self.serial % 5])]
                start = reference.millis(datetime.fromisoformat(MOMENTS[0][1]))
                times = sorted(rng.sample(range(start, start + 30 * MINUTE), 4000))
                ticks = [
                    Tick(rng.choice(keys), at, random_number(rng, False), Fraction(at % 7))
                    for at in times
                ]
                expected = reference.price_rows(command, rules, ticks)
                words = [command, *rules.options(), *rules.window_options(), "--bare"]
                env = {"TICKPIPE_KERNEL": rng.choice(KERNELS)}
                for name, arranged in arrangements(rng, ticks).items():
                    rows = "".join(
                        f"{t.key},{t.time},{number(t.price)},{t.size}\n" for t in arranged
                    )
                    path = self.write("in.csv", "symbol,time,price,size\n" + rows)
                    for memory in ["256M", "256K"]:
                        found = self.output(*words, path, "--memory", memory, env=env)
                        self.assertEqual(found.splitlines(), expected, [name, memory, *words])

    def test_tags(self):
        for self.serial in SEEDS[: len(SEEDS) // 2]:
            with self.subTest(seed=self.serial):
                rng = random.Random(self.serial)
                rules, middle = random_rules(rng, exchange=False)
                separator, top = rng.choice(["|", "::", "、"]), rng.choice([None, 1, 3, 10])
                grouped, windowed = rng.random() < 0.5, rng.random() < 0.8
                names = KEYS + [f"tag {n}" for n in range(rng.choice([3, 400]))]
                weights = [1 / rank for rank in range(1, len(names) + 1)]
                posts = [
                    Post(rng.choice(KEYS[:4]), at, rng.choices(names, weights, k=rng.randint(0, 9)))
                    for at in random_times(rng, rules, middle, rng.choice([50, 1100]))
                ]
                rows = []
                for post in posts:
                    parts = [tag + rng.choice(["", "", " ", "\u3000"]) for tag in post.tags]
                    parts.insert(rng.randint(0, len(parts)), rng.choice(["", "-", " - "]))
                    rows.append(f"{post.key},{post.time},{separator.join(parts)}")
                words = ["tags", "--separator", separator, *["--top", top] * bool(top)]
                words += ["--key", "room"] * grouped
                words += (rules.options() + rules.window_options()) * windowed
                expected = reference.tag_rows(rules if windowed else None, posts, top, grouped)
                self.check(rng, words, "room,time,tags", rows, expected, live=windowed)

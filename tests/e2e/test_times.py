"""Spellings of times and zones, through the program and against Python's zoneinfo."""

import csv
import io
import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from tests.support import Case

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Half-hour offsets and shifts, jumps at midnight, negative saving, a skipped day, and rules whose
# hour is below 0 or above 24.
ODD_ZONES = [
    "America/New_York",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "America/Santiago",
    "America/Havana",
    "Europe/Dublin",
    "Africa/Casablanca",
    "Africa/Cairo",
    "Pacific/Apia",
    "Pacific/Chatham",
    "America/Nuuk",
    "Asia/Jerusalem",
    "Asia/Gaza",
    "Antarctica/Troll",
]


def micros(time):
    return (time - EPOCH) // timedelta(microseconds=1)


def twelve_hours(time):
    return f"{time.hour % 12 or 12}:{time:%M:%S} {'AM' if time.hour < 12 else 'PM'}"


def trimmed(time):
    return f"{time:%H:%M:%S.%f}".rstrip("0").rstrip(".")


# Each gives a date cell, or None, and a time cell. Those without a fraction are cut to seconds.
ZONELESS = [
    (True, lambda t: (None, f"{t:%Y-%m-%dT%H:%M:%S.%f}")),
    (True, lambda t: (None, f"{t:%Y.%m.%d} {trimmed(t)}")),
    (True, lambda t: (None, f"{t:%Y%m%d %H%M%S%f}"[:-3])),
    (True, lambda t: (f"{t:%Y%m%d}", str(int(f"{t:%H%M%S%f}"[:-3])))),
    (True, lambda t: (f"{t:%d.%m.%Y}", trimmed(t).replace(".", ","))),
    (False, lambda t: (None, f"{t:%Y%m%d%H%M%S}")),
    (False, lambda t: (None, f"{t.month}/{t.day}/{t.year} {twelve_hours(t)}")),
    (False, lambda t: (None, f"{t:%d-%b-%Y %H:%M:%S}")),
    (False, lambda t: (f"{t:%Y-%m-%d} 00:00:00", f"{t.hour}:{t:%M:%S}")),
    (False, lambda t: (f"{t.year}/{t.month}/{t.day}", f"{t:%H%M%S}")),
]
ZONED = [
    (True, lambda t: (None, t.isoformat())),
    (True, lambda t: (None, f"{t.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC")),
    (True, lambda t: (None, f"{micros(t) // 10**6}.{t:%f}")),
    (True, lambda t: (None, str(micros(t) // 1000))),
    (True, lambda t: (None, f"{micros(t)}999")),
    (False, lambda t: (None, f"{t:%a, %d %b %Y %H:%M:%S %z}")),
]


def jumps(zone, year):
    """The quarter of an hour after each change of the zone's offset."""
    time, found = datetime(year, 1, 1, tzinfo=UTC), []
    while time.year == year:
        offset, step = time.astimezone(zone).utcoffset(), timedelta(days=1)
        if (time + step).astimezone(zone).utcoffset() != offset:
            while time.astimezone(zone).utcoffset() == offset:
                time += timedelta(minutes=15)
            found.append(time)
        time += step
    return found


def instants(rng, zone, last_year):
    """Times all over some years, and close to their jumps."""
    found = []
    for year in [2011, 2037, 2038, last_year, *rng.sample(range(1991, last_year), 4)]:
        start = datetime(year, 1, 2, tzinfo=UTC)
        found += [start + timedelta(milliseconds=rng.randrange(363 * 86400_000)) for _ in range(20)]
        for jump in jumps(zone, year):
            found += [jump, jump - timedelta(milliseconds=1)]
            found += [jump + timedelta(seconds=rng.randint(-9000, 9000)) for _ in range(10)]
    rng.shuffle(found)
    return [time.astimezone(zone) for time in found]


def table(cells):
    """A file in which each time is a stock of its own."""
    text = io.StringIO()
    dated = cells[0][0] is not None
    rows = [(f"{number:05}", 1, time, date) for number, (date, time) in enumerate(cells)]
    csv.writer(text).writerows(
        row[: 3 + dated] for row in [("symbol", "price", "time", "date"), *rows]
    )
    return text.getvalue()


class Times(Case):
    def zones(self):
        listed = sorted(
            name for name in available_timezones() if name.startswith(("Am", "As", "Eu"))
        )
        return ODD_ZONES + random.Random(1).sample(listed, 10)

    def check_spelling(self, name, spelling, last_year, zoned):
        has_fraction, spell = spelling
        times = instants(random.Random(name), ZoneInfo(name), last_year)
        if not has_fraction:
            times = [time.replace(microsecond=0) for time in times]
        cells = [spell(time) for time in times]
        rows = self.output("highlow", "--tz", name, "--bare", stdin=table(cells)).splitlines()
        self.assertEqual(len(rows), len(times))
        for row, time, cell in zip(sorted(rows), times, cells):
            want = (time if zoned else time.replace(tzinfo=None)).isoformat("T", "milliseconds")
            self.assertEqual(row.split(",")[1:4], [want[:10], "1", want], (name, cell))

    def test_zoned_times_are_shown_on_the_zones_clock(self):
        for number, name in enumerate(self.zones()):
            self.check_spelling(name, ZONED[0], 2189, True)
            self.check_spelling(name, ZONED[1 + number % (len(ZONED) - 1)], 2100, True)

    def test_zoneless_times_keep_their_reading(self):
        for number, name in enumerate(self.zones()):
            self.check_spelling(name, ZONELESS[number % len(ZONELESS)], 2189, False)

    def test_zoneless_times_become_instants_unless_skipped(self):
        for name in ODD_ZONES:
            zone = ZoneInfo(name)
            readings = [
                time.replace(tzinfo=None, fold=0) + timedelta(minutes=20)
                for time in instants(random.Random(name), zone, 2150)
            ]
            cells = [(None, "2024-06-03T12:00:00Z")] + [(None, t.isoformat()) for t in readings]
            arguments = ["highlow", "--tz", name, "--bare", "--rejects", "bad.jsonl"]
            rows = sorted(self.output(*arguments, stdin=table(cells)).splitlines())[1:]
            shown = [t.replace(tzinfo=zone).astimezone(UTC).astimezone(zone) for t in readings]
            kept = [t for t, reading in zip(shown, readings) if t.replace(tzinfo=None) == reading]
            self.assertEqual(
                [row.split(",")[3] for row in rows],
                [time.isoformat("T", "milliseconds") for time in kept],
                name,
            )
            if len(kept) < len(readings):
                rejects = self.read("bad.jsonl").splitlines()
                self.assertEqual(len(rejects), len(readings) - len(kept), name)
                self.assertIn("skipped", json.loads(rejects[0])["reason"])

    def test_a_day_is_the_zones_calendar_day(self):
        for name in ODD_ZONES:
            times = instants(random.Random(name), ZoneInfo(name), 2100)
            text = "symbol,time,price\n" + "".join(f"A,{micros(time)},1\n" for time in times)
            rows = self.output("avg", "--window", "1d", "--tz", name, "--bare", stdin=text)
            got = {row[1][:10]: int(row[4]) for row in csv.reader(rows.splitlines())}
            self.assertEqual(got, Counter(f"{time:%Y-%m-%d}" for time in times), name)

    def test_a_doubt_names_its_line_and_option(self):
        early = "symbol,date,time,price\n" + "A,03/03/2024,100000,1\n" * 1500
        for late in ("A,04/03/2024,100000,1", "A,03/03/2024,100000500,1"):
            self.refuses(
                1, ["in.csv:1502", "--time-format"], "avg", self.write("in.csv", early + late)
            )
        self.write("in.csv", "symbol,time,price\nA,09:30:00,1\n")
        self.refuses(1, ["in.csv:2", "--set date="], "avg", "in.csv")

    def test_counts_since_midnight_are_never_taken_for_times_of_day(self):
        def ticks(times):
            return "symbol,date,time,price\n" + "".join(f"A,20240301,{time},1\n" for time in times)

        doubt = ["stdin:2", "count since midnight", "--time-format"]
        for times in [[34200], [34200125], range(34200, 36000, 300), [34201] * 40000]:
            for live in [[], ["--follow"]]:
                self.refuses(1, doubt, "avg", *live, stdin=ticks(times))
        busy_start = ticks([34200] * 2000 + [*range(34200, 57600)])
        self.refuses(1, doubt, "avg", "--rejects", "bad.jsonl", stdin=busy_start)
        self.assertIn("T09:30", self.output("avg", "--time-format", "s", stdin=busy_start))

        many_minutes = range(40007, 43000, 100)
        for times, first in [([95943], "09:59"), (["034200"], "03:42"), (many_minutes, "04:00")]:
            for live in [[], ["--follow"]]:
                self.assertIn(f"01T{first}:00", self.output("avg", *live, stdin=ticks(times)))
        for later in [[90000], many_minutes]:
            self.assertIn("T08:45", self.output("avg", stdin=ticks([84500] * 40000 + [*later])))
        told = ("--follow", "--time-format", "%H%M%S")
        self.assertIn("T03:42", self.output("avg", *told, stdin=ticks([34200])))

    def test_any_one_row_of_the_sample_settles_a_doubt(self):
        rows = ["A,01/02/2024,100000,1\n"] * 900
        rows[123] = "A,13/02/2024,100000,1\n"
        got = self.output("avg", "--bare", stdin="symbol,date,time,price\n" + "".join(rows))
        self.assertEqual(
            [row[2:18] for row in got.split()], ["2024-02-01T10:00", "2024-02-13T10:00"]
        )

    def test_an_exponent_is_read_where_no_digits_were_lost(self):
        def starts(rows, *options, header="symbol,time,price\n", form="A,%s,1\n"):
            text = header + "".join(form % time for time in rows)
            got = self.output("avg", "--bare", "--window", "1ms", *options, stdin=text)
            return [row.split(",")[1][11:] for row in got.split()]

        short = ["1.7093034E9"]
        self.assertEqual(
            starts([*short, "1.709303401125e+09", "1.709303402000000000e+12"] * 40),
            ["14:30:00.000Z", "14:30:01.125Z", "14:30:02.000Z"],
        )
        self.assertEqual(starts(["2.0240301093001e13"]), ["09:30:01.000"])
        self.assertEqual(starts(short, "--time-format", "s"), ["14:30:00.000Z"])
        record = '{"symbol":"A","time":%s,"price":1}\n'
        self.assertEqual(starts(short, header="", form=record), ["14:30:00.000Z"])
        for rounded in ("1.70930E+12", "1.7093034e+09", "2.024030109e13"):
            text = f"symbol,time,price\nA,{rounded},1\n"
            self.refuses(1, [rounded, "lost digits", "--time-format"], "avg", stdin=text)

    def test_folders_by_date_are_daily_results(self):
        self.write("in.csv", "symbol,time,price\nA,2024-03-01T23:30:00-05:00,1\n")
        for command in ("avg", "cat", "tiers"):
            call = [command, "in.csv", "-o", f"{command}/", "--partition-by", "date"]
            self.refuses(1, ["--tz"], *call)
            self.output(*call, "--tz", "America/New_York")
            self.assertTrue((self.folder / command / "date=2024-03-01").is_dir())

    def test_cat_takes_sessions_to_date_night_ticks(self):
        head, night = "symbol,TradingDay,time\n", "A,20240304,21:30:00\n"
        call = ["cat", self.write("in.csv", head + night + "A,20240304,10:00:00\n")]
        call += ["--until", "2024-03-02"]
        self.refuses(1, ["--sessions"], *call)
        self.assertEqual(self.output(*call, "--sessions", "21:00-23:00,9:00-15:00"), head + night)

    def test_a_wrong_calendar_is_refused(self):
        ticks = self.write("in.csv", "symbol,time,price\nA,2024-03-01 09:30:00,1\n")
        self.refuses(2, ["Asia/Tokio", "Asia/Tokyo"], "avg", ticks, "--tz", "Asia/Tokio")
        self.refuses(2, ["overlap"], "avg", ticks, "--sessions", "09:00-12:00,11:00-15:00")
        days = self.write("days.txt", "2024-01-01\n1/2/2024\n")
        self.refuses(
            1, ["days.txt:2"], "avg", ticks, "--sessions", "9:00-15:00", "--holidays", days
        )

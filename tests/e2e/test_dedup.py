"""--dedup, against a plain reference."""

import json
import random

from tests.support import Case
from tests.tables import RESOURCES, first_difference, from_csv, from_jsonl, to_csv

HEADER = ["symbol", "time", "price", "id"]


def trades(seed, count):
    """Rows that share all, or all but one, of stock, time and id with many others."""
    rng = random.Random(seed)
    return [
        [
            rng.choice(["A", "A1", "B"]),
            f"2024-03-01T10:{rng.randrange(30):02}:{rng.randrange(20):02}",
            str(row + 1),
            rng.choice(["", "1", "01", "11", "x" * 90, "x" * 91, *"abcdefg"]),
        ]
        for row in range(count)
    ]


def firsts(rows):
    seen = set()
    for row in rows:
        identity = (row[0], row[1], row[3])
        if not row[3] or identity not in seen:
            yield row
        seen.add(identity)


class Dedup(Case):
    def setUp(self):
        super().setUp()
        rows = trades(1, 30000)
        self.kept = list(firsts(rows))
        self.text = to_csv([HEADER, *rows])
        self.write("all.csv", self.text)
        self.write("kept.csv", to_csv([HEADER, *self.kept]))

    def test_cat_keeps_the_first_of_each_in_input_order(self):
        for resources in RESOURCES:
            got = self.output("cat", "all.csv", "--dedup", "id", "--stats", "s.json", *resources)
            self.assertIsNone(first_difference(from_csv(got), [HEADER, *self.kept]), resources)
            ledger = json.loads(self.read("s.json"))
            want = (30000 - len(self.kept), len(self.kept))
            self.assertEqual((ledger["duplicate"], ledger["used"]), want)

    def test_operators_see_only_the_first(self):
        for job in [["bars"], ["highlow"], ["tiers"], ["tags", "--tags", "id"]]:
            want = self.output(*job, "kept.csv").splitlines()
            for resources in RESOURCES:
                got = self.output(*job, "all.csv", "--dedup", "id", *resources).splitlines()
                self.assertIsNone(first_difference(got, want), (job, resources))

    def test_of_many_files_the_first_copy_is_kept_on_any_threads(self):
        lines = self.text.splitlines(keepends=True)
        for start in range(1, len(lines), 300):
            self.write(f"in/{start:05}.csv", "".join([lines[0], *lines[start : start + 300]]))
        want = self.output("bars", "kept.csv")
        for resources in RESOURCES:
            self.assertTrue(self.output("bars", "in", "--dedup", "id", *resources) == want)

    def test_running_totals_are_still_noticed(self):
        rows = "".join(f"A,2024-03-01T10:00:{n:02},1,{n + 1},{n}\n" * 2 for n in range(30))
        text = "symbol,time,price,size,id\n" + rows
        self.refuses(1, ["--cumulative"], "bars", "--dedup", "id", stdin=text)

    def test_live_gives_the_same(self):
        got = self.output("cat", "--follow", "--dedup", "id", stdin=self.text)
        self.assertIsNone(first_difference(from_csv(got), [HEADER, *self.kept]))
        live = self.output("avg", "--follow", "--dedup", "id", stdin=self.text)
        self.assertEqual(self.output("cat", "--latest", stdin=live), self.output("avg", "kept.csv"))

    def test_with_no_stock_or_time_the_id_decides(self):
        got = self.output("cat", "--dedup", "n", stdin="n,v\n1,a\n2,b\n1,c\n")
        self.assertEqual(got, "n,v\n1,a\n2,b\n")

    def test_a_repeated_row_with_no_price_counts_as_having_none(self):
        self.output("tiers", "--dedup", "n", "--stats", "s", stdin="n,price\n1,\n1,\n2,5\n2,5\n")
        ledger = json.loads(self.read("s"))
        self.assertEqual([ledger[name] for name in ["no_price", "duplicate", "used"]], [2, 1, 1])

    def test_a_header_alone(self):
        self.assertEqual(self.output("cat", "--dedup", "n", stdin="n,v\n"), "n,v\n")

    def test_an_unknown_column_is_an_error(self):
        self.assertIn("'uid'", self.call("avg", "all.csv", "--dedup", "uid").stderr)

    def test_ids_survive_restarts(self):
        lines = self.text.splitlines(keepends=True)
        for until in [5000, 5001, 20000, len(lines)]:
            self.write("growing.csv", "".join(lines[:until]))
            self.output("cat", "growing.csv", "--dedup", "id", "--checkpoint", "s", "-o", "o.csv")
        self.assertIsNone(first_difference(from_csv(self.read("o.csv")), [HEADER, *self.kept]))

    def test_a_tick_too_late_to_judge_is_rejected_also_after_a_restart(self):
        rows = [
            ["A", f"2024-03-01T{minute // 60:02}:{minute % 60:02}", 1, 1] for minute in range(600)
        ]
        for more in [[], [rows[0], rows[-30]]]:
            self.write("a.csv", to_csv([HEADER, *rows, *more]))
            self.output("cat", "a.csv", "--dedup", "id", "--checkpoint", "s", "-o", "o.csv")
        self.assertEqual(len(from_csv(self.read("o.csv"))), 601)
        (bad,) = from_jsonl(self.read("o.csv.rejects.jsonl"))
        self.assertEqual(bad["line"], 602)

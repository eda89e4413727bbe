"""tiers, against a plain reference."""

import bisect
import collections
import random
from decimal import Decimal

from tests.running import RunningCase
from tests.support import Case
from tests.tables import RESOURCES, first_difference, from_csv, from_jsonl, to_csv, to_jsonl


def tiered(rows, group_of):
    """Each row, whose last cell is its price, with its rank and tier."""
    prices = collections.defaultdict(list)
    for row in rows:
        if row[-1]:
            prices[group_of(row)].append(Decimal(row[-1]))
    for group in prices.values():
        group.sort()
    for row in rows:
        if not row[-1]:
            yield [*row, "", ""]
            continue
        group = prices[group_of(row)]
        rank, count = 1 + bisect.bisect_left(group, Decimal(row[-1])), len(group)
        tier = "low" if 10 * rank <= 3 * count else "middle" if 10 * rank < 6 * count else "high"
        yield [*row, str(rank), tier]


def random_rows(seed, count, shops):
    rng = random.Random(seed)
    odd = ["", "0", "-0.5", "1.50", "1.5", "999999999999999.999999999999", "-999999999999999"]
    for _ in range(count):
        price = rng.choice(odd) if rng.random() < 0.1 else str(rng.randrange(-500, 9**6) / 100)
        time = f"2024-03-01T10:{rng.randrange(60):02}:{rng.randrange(60):02}"
        yield [f"shop{'x' * rng.choice([0, 20])}{rng.randrange(shops)}", time, price]


class Finite(Case):
    def test_ranks_equal_the_reference(self):
        header = ["shop", "time", "price"]
        for shops, options, group_of in [
            (3, [], lambda row: ""),
            (4000, ["--key", "shop"], lambda row: row[0]),
            (3, ["--key", "shop", "--window", "10m"], lambda row: (row[0], row[1][:15])),
        ]:
            rows = list(random_rows(shops, 30000, shops))
            self.write("a.csv", to_csv([header, *rows]))
            want = [[*header, "rank", "tier"], *tiered(rows, group_of)]
            for resources in RESOURCES:
                got = from_csv(self.output("tiers", "a.csv", *options, *resources))
                self.assertIsNone(first_difference(got, want), (options, resources))

    def test_prices_that_outgrow_memory_in_any_shape(self):
        rng = random.Random(4)

        def unlike():
            return f"{rng.randrange(-(10**9), 10**9)}.{rng.randrange(10**6):06}"

        def common(*prices):
            return rng.choice(prices) if rng.random() < 0.4 else unlike()

        count = 60000
        shapes = {
            "rising": lambda i: ("a", i // 3),
            "common prices, a hair apart": lambda i: ("a", common("7", "7.000000000001", "")),
            "a common price in the middle group": lambda i: (rng.choice("abbbbbbc"), common("7")),
            "the same prices, round and round": lambda i: ("a", i * 7919 % 11000),
            "one price at last": lambda i: ("a", unlike() if i < count / 4 else "-3"),
            "no price at last": lambda i: ("a", unlike() if i < count / 4 else ""),
            "a large group among small ones": lambda i: (i % 9001 if i % 2 else "big", unlike()),
            "groups with no price": lambda i: (i % 20000, unlike() if i % 20000 < 9 else ""),
        }
        for name, make_row in shapes.items():
            rows = [[str(cell) for cell in make_row(i)] for i in range(count)]
            self.write("a.csv", to_csv([["shop", "price"], *rows]))
            want = list(tiered(rows, lambda row: row[0]))
            for memory in ["1M", "4M"]:
                options = ("--key", "shop", "--bare", "--threads", 3, "--memory", memory)
                got = from_csv(self.output("tiers", "a.csv", *options))
                self.assertIsNone(first_difference(got, want), (name, memory))

    def test_prices_that_never_repeat_are_ranked_on_all_lanes(self):
        prices = list(range(700000))
        random.Random(2).shuffle(prices)
        self.write("a.csv", "price\n" + "".join(f"{price}\n" for price in prices))
        got = self.output("tiers", "a.csv", "--bare", "--threads", 3, "--labels", "x,x,x")
        want = [f"{price},{price + 1},x" for price in prices]
        self.assertIsNone(first_difference(got.splitlines(), want))

    def test_every_format_gives_what_cat_makes_of_the_same_rows(self):
        rng = random.Random(8)
        notes = ["", " ", "a,b", 'say "0"', "tab\there", "two\nlines", "x" * 70, "y" * 300 + ","]
        rows = [[rng.choice(notes), row[-1]] for row in random_rows(8, 20000, 1)]
        rows = [row for row in rows if "".join(row).strip()]
        labels = {"low": "0", "middle": 'a"b', "high": "z" * 90}
        want = [[*row[:-1], labels.get(row[-1], "")] for row in tiered(rows, lambda row: "")]
        self.write("a.csv", to_csv([["note", "price"], *rows]))
        self.write("b.csv", to_csv([["note", "price", "rank", "tier"], *want]))
        named = ("--labels", ",".join(labels.values()))
        for to in ["csv", "tsv", "jsonl", "excel"]:
            for own in ["note,price", "note"]:
                got = self.output("tiers", "a.csv", "--select", own, "--to", to, *named)
                same = self.output("cat", "b.csv", "--select", f"{own},rank,tier", "--to", to)
                self.assertIsNone(first_difference(got.split("\n"), same.split("\n")), (to, own))

    def test_a_mixed_currency_is_placed_on_any_lane(self):
        self.write("a.csv", "name,price\n" + "some item,$1\n" * 200000 + "x,€3\n")
        for resources in RESOURCES:
            self.refuses(1, ["a.csv:200002", "'€'"], "tiers", "a.csv", "-o", "o.csv", *resources)

    def column(self, prices, *options):
        text = to_csv([["name", "price"], *(["x", price] for price in prices)])
        return [row[-1] for row in from_csv(self.output("tiers", "--bare", *options, stdin=text))]

    def test_the_first_cut_is_inclusive_and_the_second_is_not(self):
        self.assertEqual(self.column(range(10)), ["low"] * 3 + ["middle"] * 2 + ["high"] * 5)

    def test_cuts_and_labels(self):
        got = self.column(range(8), "--cuts", "12.5,50,87.6", "--labels", "a,b,c,d")
        self.assertEqual("".join(got), "abbccccd")
        self.refuses(2, ["--cuts", "'30'"], "tiers", "--cuts", "60,30")
        self.refuses(2, ["--cuts", "'100'"], "tiers", "--cuts", "30,100")
        self.refuses(2, ["--labels"], "tiers", "--cuts", "50")

    def test_listed_prices(self):
        got = self.column(["$1,200.50", "$9.00-$2,000.00", "10", "0"], "--cuts", "25,75")
        self.assertEqual(got, ["high", "middle", "high", "low"])

    def test_mixed_currencies_are_an_error_within_a_group(self):
        self.write("a.csv", "shop,price\nus,$1\nus,2\nde,€3\n")
        self.refuses(1, ["a.csv:4", "'$'", "'€'"], "tiers", "a.csv")
        self.output("tiers", "a.csv", "--key", "shop")

    def test_mixed_currencies_are_found_however_far_apart(self):
        rows = "".join(f"shop{i},${i}\n" for i in range(30000))
        self.write("a.csv", f"shop,price\n{rows}shop0,€3\n")
        self.refuses(1, ["mixed"], "tiers", "a.csv", "--key", "shop", "--memory", "1M")

    def test_json_records_keep_their_fields(self):
        text = to_jsonl([{"price": 2}, {"n": "x", "price": 1}])
        want = [{"price": 2, "rank": 2, "tier": "high"}, {"n": "x", "price": 1, "rank": 1}]
        want[1]["tier"] = "middle"
        self.assertEqual(from_jsonl(self.output("tiers", "--to", "jsonl", stdin=text)), want)
        got = self.output("tiers", stdin=text)
        self.assertEqual(got, "price,n,rank,tier\n2,,2,high\n1,x,1,middle\n")

    def test_a_header_alone(self):
        self.assertEqual(self.output("tiers", stdin="name,price\n"), "name,price,rank,tier\n")


class Live(Case):
    def test_needs_a_window(self):
        self.refuses(2, ["--window"], "tiers", "--follow")

    def test_rows_in_any_order_within_the_lateness_give_the_finite_ranks(self):
        rows = list(random_rows(5, 5000, 3))
        text = to_csv([["shop", "time", "price"], *rows])
        live = ("--follow", "--window", "10m", "--key", "shop", "--lateness", "2h", "--bare")
        want = tiered(rows, lambda row: (row[0], row[1][:15]))
        want = sorted(([*row, "closed"] for row in want), key=lambda row: row[1][:15])
        self.assertIsNone(first_difference(from_csv(self.output("tiers", *live, stdin=text)), want))

    def test_a_window_that_outgrows_memory(self):
        rows = list(random_rows(7, 40000, 4000))
        text = to_csv([["shop", "time", "price"], *rows])
        live = ("--follow", "--window", "1h", "--key", "shop", "--memory", "1M", "--bare")
        want = [[*row, "closed"] for row in tiered(rows, lambda row: row[0])]
        self.assertIsNone(first_difference(from_csv(self.output("tiers", *live, stdin=text)), want))

    def test_another_currency_is_a_bad_row(self):
        text = "time,price\n2024-03-01T10:00:00,$1\n2024-03-01T10:00:01,€1\n"
        got = self.output("tiers", "--follow", "--window", "1m", "--rejects", "bad", stdin=text)
        self.assertEqual(got, "time,price,rank,tier,status\n2024-03-01T10:00:00,$1,1,high,closed\n")
        self.assertEqual([bad["line"] for bad in from_jsonl(self.read("bad"))], [3])

    def test_open_windows_survive_restarts_and_written_ones_take_no_more(self):
        rows = sorted(random_rows(6, 3000, 3), key=lambda row: row[1])
        job = ("a.csv", "--window", "10m", "--key", "shop", "--checkpoint", "s", "-o", "o.csv")
        late = [rows[0][0], rows[0][1], "1"]
        for given in [rows[:100], rows[:101], rows[:1700], [*rows, late], [*rows, late, late]]:
            self.write("a.csv", to_csv([["shop", "time", "price"], *given]))
            self.output("tiers", *job)
        want = [[*row, "closed"] for row in tiered(rows, lambda row: (row[0], row[1][:15]))]
        self.assertIsNone(first_difference(from_csv(self.read("o.csv"))[1:], want))
        bad = from_jsonl(self.read("o.csv.rejects.jsonl"))
        self.assertEqual([row["line"] for row in bad], [3002, 3003])


class Quiet(RunningCase):
    def test_a_window_is_written_when_all_falls_silent(self):
        self.write("a.csv", "time,price\n2024-03-01T10:00:00,1\n")
        run = self.start("tiers", "a.csv", "--follow", "--window", "100ms", "--lateness", "50ms")
        self.until(run, lambda: run.lines()[1:] == ["2024-03-01T10:00:00,1,1,high,closed"])
        self.stop(run)

    def test_a_stop_leaves_the_window_open(self):
        self.write("a.csv", "time,price\n2024-03-01T10:00:00,1\n")
        run = self.start("tiers", "a.csv", "--follow", "--window", "1h")
        self.until(run, run.lines)
        self.stop(run)
        self.assertEqual(run.lines()[1:], ["2024-03-01T10:00:00,1,1,high,open"])

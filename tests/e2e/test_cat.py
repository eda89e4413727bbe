"""cat, and cat --latest."""

import random

from tests.support import Case
from tests.tables import RESOURCES, first_difference, from_csv, from_jsonl, to_csv, to_jsonl


class Cat(Case):
    def test_values_pass_through_as_written(self):
        text = 'code,price,note\n000001,1.50,"a,""b""\nc"\n2,1e3,\n'
        self.assertEqual(self.output("cat", self.write("a.csv", text)), text)

    def test_a_header_alone_is_kept(self):
        self.write("a.csv", "a,b\n")
        self.assertEqual(self.output("cat", "a.csv"), "a,b\n")
        self.assertEqual(self.output("cat", "a.csv", "a.csv"), "a,b\n")

    def test_selected_columns_are_headed_as_typed(self):
        self.write("a.csv", "SecID,Close Price\nA,1\n")
        got = self.output("cat", "a.csv", "--select", "closeprice,secid")
        self.assertEqual(got, "closeprice,secid\n1,A\n")

    def test_files_with_differing_headers_line_up_by_name(self):
        self.write("a.csv", "x,y,x\n1,2,3\n")
        self.write("b.csv", "z,x,y\n4,5,6\n")
        self.assertEqual(self.output("cat", "a.csv", "b.csv"), "x,y,x,z\n1,2,3,\n5,6,,4\n")

    def test_json_keeps_each_records_own_fields(self):
        records = [{"a": 1}, {"b": "x", "a": [1, 2]}, {"c": True}]
        got = self.output("cat", "--to", "jsonl", stdin=to_jsonl(records))
        self.assertEqual(from_jsonl(got), records)

    def test_fields_come_in_order_of_first_sight(self):
        rng = random.Random(1)
        records = []
        for row in range(30000):
            names = rng.sample(range(3 + row // 700), 3)
            records.append({f"f{name}": "v" * rng.choice([1, 5, 40, 70]) for name in names})
        names = list(dict.fromkeys(name for record in records for name in record))
        want = [names] + [[record.get(name, "") for name in names] for record in records]
        self.write("a.jsonl", to_jsonl(records))
        for resources in RESOURCES:
            got = from_csv(self.output("cat", "a.jsonl", *resources))
            self.assertIsNone(first_difference(got, want), resources)

    def test_too_many_fields_in_all_are_refused(self):
        for file in range(2):
            self.write(f"in/{file}.csv", to_csv([[f"c{file}x{i}" for i in range(3000)]]))
        self.refuses(1, ["4,096", "--select"], "cat", "in")

    def test_too_many_fields_in_one_chunk_are_refused(self):
        self.write("a.jsonl", to_jsonl([{"price": 1, f"k{i}": i} for i in range(9000)]))
        for command in ("cat", "tiers"):
            self.refuses(1, ["4,096", "--select"], command, "a.jsonl")

    def test_nested_fields_that_are_never_cells_are_no_columns(self):
        wrapped = {f"k{i}": {"a": {"b": {"c": i}}} for i in range(2000)}
        self.write("a.jsonl", to_jsonl([{key: value} for key, value in wrapped.items()]))
        header = self.output("cat", "a.jsonl").partition("\n")[0]
        self.assertEqual(header.split(","), [f"{key}.a.b.c" for key in wrapped])

    def test_temporary_files_go_to_tmpdir_and_have_no_name(self):
        self.write("a.jsonl", to_jsonl({"a": "x" * 100} for _ in range(20000)))
        (self.folder / "tmp").mkdir()
        call = ("cat", "a.jsonl", "--memory", "1M")
        self.output(*call, env={"TMPDIR": str(self.folder / "tmp")})
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        self.refuses(1, ["nowhere", "TMPDIR"], *call, env={"TMPDIR": "nowhere"})

    def test_live_a_new_field_is_a_bad_row(self):
        records = [{"a": 1, "b": 2}, {"a": 3, "c": 4}, {"b": 5}]
        got = self.output("cat", "--follow", "--rejects", "bad", stdin=to_jsonl(records))
        self.assertEqual(got, "a,b\n1,2\n,5\n")
        (bad,) = from_jsonl(self.read("bad"))
        self.assertEqual(bad["line"], 2)
        self.assertIn("'c'", bad["reason"])

    def test_live_an_empty_record_settles_no_columns(self):
        self.assertEqual(self.output("cat", "--follow", stdin='{}\n{"a":1}\n')[-2:], "1\n")

    def test_live_columns_survive_a_restart(self):
        records = [{"a": 1, "b": 2}, {"b": 3, "a": 4}]
        for count in [1, 2]:
            self.write("a.jsonl", to_jsonl(records[:count]))
            self.output("cat", "a.jsonl", "--checkpoint", "state", "-o", "out.csv")
        self.assertEqual(self.read("out.csv"), "a,b\n1,2\n4,3\n")

    def test_partitions_by_the_date_of_the_time(self):
        self.write("a.csv", "time,v\n2024-03-01T23:30:00Z,1\n2024-03-01T03:00:00Z,2\n")
        self.output("cat", "a.csv", "-o", "p/", "--partition-by", "date", "--tz", "Asia/Tokyo")
        names = sorted(path.name for path in (self.folder / "p").glob("date=*"))
        self.assertEqual(names, ["date=2024-03-01", "date=2024-03-02"])

    def test_partitions_by_a_date_column_without_reading_it(self):
        self.write("a.csv", "date,v\nmonday,1\n")
        self.output("cat", "a.csv", "-o", "p/", "--partition-by", "date")
        self.assertTrue((self.folder / "p/date=monday").is_dir())


WINDOWS = "stockid,window_start,window_end,avg,ticks"


def window(stock, start, end, ticks, status="closed"):
    return f"{stock},2024-11-{start},2024-11-{end},1,{ticks},{status}\n"


class Latest(Case):
    def latest(self, *rows):
        got = self.output("cat", "--latest", stdin=f"{WINDOWS},status\n" + "".join(rows))
        return [row[0] + " " + row[1][8:] + " " + row[4] for row in from_csv(got)[1:]]

    def test_the_last_row_wins_in_order_of_start_and_stock(self):
        got = self.latest(
            window("B", "01T10:01:00", "01T10:02:00", 1),
            window("B", "01T10:00:00", "01T10:01:00", 2),
            window("AA", "01T10:00:00", "01T10:01:00", 3, "open"),
            window("A", "01T10:00:00", "01T10:01:00", 4),
            window("B", "01T10:00:00", "01T10:01:00", 5, "revised"),
        )
        want = ["A 01T10:00:00 4", "AA 01T10:00:00 3", "B 01T10:00:00 5", "B 01T10:01:00 1"]
        self.assertEqual(got, want)

    def test_windows_order_by_instant_when_the_clocks_go_back(self):
        got = self.latest(
            window("A", "03T01:00:00-05:00", "03T01:30:00-05:00", 2),
            window("A", "03T01:30:00-04:00", "03T01:00:00-05:00", 1),
        )
        self.assertEqual(got, ["A 03T01:30:00-04:00 1", "A 03T01:00:00-05:00 2"])

    def test_fills_stay_only_where_a_tick_followed_in_time(self):
        got = self.latest(
            window("A", "01T10:00:00", "01T11:00:00", 1),
            window("A", "01T11:00:00", "01T12:00:00", 0),
            window("A", "01T12:00:00", "01T13:00:00", 2),
            window("A", "01T13:00:00", "01T14:00:00", 0),
            window("A", "02T15:00:00", "02T16:00:00", 3),
            window("A", "02T16:00:00", "02T17:00:00", 0),
            window("B", "02T17:00:00", "02T18:00:00", 4),
        )
        self.assertEqual([row[-1] for row in got], ["1", "0", "2", "3", "4"])

    def test_select_picks_from_the_results(self):
        text = f"{WINDOWS},status\n" + window("A", "01T10:00:00", "01T11:00:00", 7)
        got = self.output("cat", "--latest", "--select", "Ticks,stockid", stdin=text)
        self.assertEqual(got, "Ticks,stockid\n7,A\n")

    def test_no_rows_give_the_header(self):
        self.assertEqual(
            self.output("cat", "--latest", stdin=WINDOWS + ",status\n"), WINDOWS + "\n"
        )
        self.assertEqual(self.output("cat", "--latest"), "")

    def test_other_input_is_refused(self):
        self.refuses(1, ["status", "--latest"], "cat", "--latest", stdin=WINDOWS + "\n")
        self.refuses(1, ["window_start"], "cat", "--latest", stdin="order,status\n1,paid\n")
        text = f"{WINDOWS},status\nA,soon,later,1,1,closed\n"
        self.refuses(1, [":2", "'soon'"], "cat", "--latest", stdin=text)
        self.refuses(2, ["--latest"], "cat", "--latest", "--follow")

    def test_every_operators_live_rows_give_its_finite_ones(self):
        self.write("t.csv", self.output("sample", "trades", "--rows", 9000))
        self.write("p.jsonl", self.output("sample", "posts", "--rows", 2000))
        for job in [
            "avg t.csv --window 3s --fill",
            "bars t.csv --window 1m --every 10s",
            "highlow t.csv",
            "tags p.jsonl --window 1m --every 20s --top 12",
            "tags t.csv --tags size --key symbol --window 10m",
            "tiers t.csv --key symbol --window 5m",
        ]:
            for form in ["csv", "jsonl"]:
                with self.subTest(job=job, form=form):
                    want = self.output(*job.split(), "--to", form)
                    updates = [] if job.startswith("tiers") else ["--updates"]
                    live = self.output(*job.split(), *updates, "--to", form, "--speed", "max")
                    got = self.output("cat", "--latest", "--to", form, "--memory", "1M", stdin=live)
                    self.assertIsNone(first_difference(got.splitlines(), want.splitlines()))

"""Bad rows and the ledger."""

import base64
import json

from tests.support import Case

HEADER = "symbol,time,price,size\n"


def tick(second, price="10", size="1", stock="A"):
    hours, rest = divmod(second, 3600)
    return f"{stock},2024-05-06T{hours:02}:{rest // 60:02}:{rest % 60:02},{price},{size}\n"


class Rejects(Case):
    def rejects(self):
        return [json.loads(line) for line in self.read("bad.jsonl").splitlines()]

    def test_order_does_not_depend_on_threads(self):
        bad = range(20_000, 80_000, 997)
        rows = (tick(i, "x" if i in bad else "10") for i in range(80_000))
        self.write("in.csv", HEADER + "".join(rows))
        for threads in (1, 2, 7):
            job = ("avg", "in.csv", "--threads", threads)
            self.refuses(1, ["in.csv:20002:", "'x'", "--rejects"], *job)
            self.output(*job, "--rejects", "bad.jsonl")
            self.assertEqual([row["line"] for row in self.rejects()], [i + 2 for i in bad])

    def test_a_clean_run_leaves_an_empty_file(self):
        self.write("in.csv", HEADER + tick(0))
        self.write("bad.jsonl", "from an earlier run\n")
        self.output("avg", "in.csv", "--rejects", "bad.jsonl")
        self.assertEqual(self.read("bad.jsonl"), "")

    def test_records_come_back_whole_and_harmless(self):
        controls = "A,\x1b[2J\x7f\x9b,1,1"
        binary = b"A,\xff\x00,1,1"
        good = (HEADER + tick(0) * 1500).encode()
        self.write("in.csv", good + controls.encode() + b"\n" + binary + b"\n")
        self.output("avg", "in.csv", "--rejects", "bad.jsonl")
        first, second = self.rejects()
        self.assertEqual((first["source"], first["record"]), ("in.csv", controls))
        self.assertEqual(base64.b64decode(second["record_base64"]), binary)
        self.assertNotRegex(self.read("bad.jsonl"), "[\x1b\x7f\x9b]")

    def test_a_row_bad_for_several_operators_is_written_once(self):
        self.write("in.csv", HEADER + tick(0) + tick(1, size="y") + tick(2, price="x") + tick(3))
        operators = [{"operator": name, "output": f"{name}.csv"} for name in ("avg", "bars")]
        job = {"inputs": ["in.csv"], "rejects": "bad.jsonl", "stats": "stats.json"}
        self.output("run", self.write("job.json", json.dumps(job | {"operators": operators})))
        self.assertEqual(
            [(row["line"], row["operators"]) for row in self.rejects()],
            [(3, ["bars"]), (4, ["avg", "bars"])],
        )
        ledgers = json.loads(self.read("stats.json"))["operators"]
        self.assertEqual([(one["rows"], one["used"]) for one in ledgers], [(4, 3), (4, 2)])

    def test_the_ledger_adds_up(self):
        rows = [tick(0), tick(1, stock="B"), tick(2, price=""), tick(3, price="x"), tick(4)]
        self.write("in.csv", HEADER + "".join(rows))
        done = self.call("avg", "in.csv", "--stock=A", "--rejects=bad.jsonl", "--stats=stats.json")
        counts = {"rows": 5, "filtered": 1, "rejected": 1, "no_price": 1, "used": 2}
        self.assertEqual(
            json.loads(self.read("stats.json")), counts | {"duplicate": 0, "off_session": 0}
        )
        self.assertIn("rows=5 filtered=1 rejected=1 no_price=1 used=2", done.stderr)

    def test_only_a_thousand_bad_rows_at_the_start_stop_a_live_job(self):
        bad, job = tick(0, price="x"), ("avg", "--follow", "--rejects", "bad.jsonl", "--overwrite")
        for rows in (bad * 999 + tick(1) + bad * 3000, tick(1) + bad * 3000):
            self.assertIn(",10,1,closed", self.output(*job, stdin=HEADER + rows))
            self.assertEqual(len(self.rejects()), rows.count(bad))
        self.refuses(1, ["1,000", "'x'"], *job, stdin=HEADER + bad * 1000 + tick(1))

    def test_stderr_has_the_record_only_if_it_cannot_be_found_again(self):
        text = HEADER + tick(0) + tick(1, price="x")
        from_pipe = self.call("avg", "--follow", stdin=text).stderr.splitlines()[0]
        self.assertEqual(json.loads(from_pipe)["record"], tick(1, price="x").strip())
        from_file = self.call("avg", self.write("in.csv", text), "--speed", "max").stderr
        self.assertEqual(json.loads(from_file.splitlines()[0]).keys(), {"source", "line", "reason"})

    def test_a_tick_too_late_can_be_fed_in_again(self):
        ticks = "".join(tick(second) for second in range(600, 40_000))
        job = ("avg", "--follow", "--revise", "5m", "--rejects", "bad.jsonl")
        self.output(*job, stdin=HEADER + ticks + tick(601, price="7.25"))
        (late,) = self.rejects()
        self.assertEqual(
            self.output("avg", "--bare", stdin=late["record"]),
            "A,2024-05-06T00:10:00,2024-05-06T00:11:00,7.25,1\n",
        )

"""--checkpoint: what is resumed, and what is refused."""

import gzip
import json
import os

from tests.e2e.test_files import PACKERS, table, zipped
from tests.faults import environment
from tests.running import RunningCase, let_file_clock_tick

JOB = ["-o", "out.csv", "--checkpoint", "state"]


class Resuming(RunningCase):
    def again(self, *args):
        self.output("cat", *args, *JOB)
        return self.read("out.csv")

    def test_a_file_that_grew(self):
        self.write("in.csv", "k;v\na;1\n")
        self.assertEqual(self.again("in.csv"), "k,v\na,1\n")
        self.assertEqual(self.again("in.csv"), "k,v\na,1\n")
        self.append("in.csv", "b;2\nbad\n")
        self.assertEqual(self.again("in.csv"), "k,v\na,1\nb,2\n")
        self.assertRegex(self.read("out.csv.rejects.jsonl"), '"line": ?4')

    def test_windows_go_on_where_they_were(self):
        self.write("in.csv", "symbol,time,price\nA,2024-03-01T09:30:00,1\n")
        self.output("avg", "in.csv", *JOB)
        self.append("in.csv", "A,2024-03-01T09:30:01,2\n")
        self.output("avg", "in.csv", *JOB)
        row = "A,2024-03-01T09:30:00,2024-03-01T09:31:00,1.5,2,closed"
        self.assertEqual(self.read("out.csv").splitlines()[1:], [row])

    def test_a_replay_goes_on_where_it_was_killed(self):
        ticks = "".join(f"A,2024-03-01T09:{n // 60:02}:{n % 60:02},{n + 1}\n" for n in range(3600))
        self.write("in.csv", f"symbol,time,price\nA,never,1\n{ticks}")
        for command in ["avg", "replay"]:
            job = [command, "in.csv", "-o", f"{command}.csv", "--rejects", f"{command}.bad"]
            job += ["--checkpoint", command, "--stats", "stats.json"]
            run = self.start(*job, "--speed", 100)
            out = self.folder / f"{command}.csv"
            self.until(run, lambda out=out: out.exists() and "T09:03:00," in out.read_text())
            run.kill()
            run.wait()
            whole = self.output(command, "in.csv", "--speed", "max", "--rejects", os.devnull)
            for _ in range(2):
                self.output(*job, "--speed", "max")
                self.assertEqual(out.read_text(), whole)
                self.assertEqual(len(self.read(f"{command}.bad").splitlines()), 1)
                self.assertEqual(json.loads(self.read("stats.json"))["rows"], 3601)
        self.append("in.csv", "A,2024-03-01T08:00:00,1\n")
        self.refuses(1, ["has changed", "--checkpoint"], *job)

    def test_a_line_that_was_taken_as_whole_cannot_be_continued(self):
        self.write("in.csv", "k,v\na,1")
        self.again("in.csv")
        self.append("in.csv", "\nb,2")
        self.assertEqual(self.again("in.csv"), "k,v\na,1\nb,2\n")
        self.append("in.csv", "5\n")
        self.refuses(1, ["in.csv", "--follow"], "cat", "in.csv", *JOB)

    def test_a_half_written_line_survives_a_stop(self):
        self.write("in.csv", "k,v\na,1\nb,2")
        for more, rows in [("", "k,v\na,1\n"), ("5\n", "k,v\na,1\nb,25\n")]:
            self.append("in.csv", more)
            run = self.start("cat", "in.csv", "--follow", *JOB)
            out = self.folder / "out.csv"
            self.until(run, lambda out=out, rows=rows: out.exists() and out.read_text() == rows)
            self.stop(run)

    def test_rotations_while_it_was_down(self):
        self.write("in.csv", "k,v\na,1\n")
        self.again("in.csv")
        self.append("in.csv", "a,2\n")
        for day, row in [("0301", 3), ("0302", 4)]:
            let_file_clock_tick()
            self.rename("in.csv", f"in-{day}.csv")
            self.write("in.csv", f"v,k\n{row},a\n")
        self.assertEqual(self.again("in.csv"), "k,v\na,1\na,2\na,3\na,4\n")
        (self.folder / "in-0301.csv").unlink()
        self.assertEqual(self.again("in.csv"), "k,v\na,1\na,2\na,3\na,4\n")

    def test_truncation_while_it_was_down(self):
        self.write("in.csv", "k,v\na,1\n")
        self.again("in.csv")
        self.write("in.csv", "k,v\nb,2\nc,3\n")
        self.assertIn("in.csv: truncated", self.call("cat", "in.csv", *JOB).stderr)
        self.assertEqual(self.read("out.csv"), "k,v\na,1\nb,2\nc,3\n")

    def test_copying_and_truncating_while_it_was_down(self):
        self.write("in/t.csv", "k,v\na,1\n")
        self.again("in")
        for name, more, row in [("in/t.csv.1", "", 2), ("in/t.csv.2", "a,3\n", 4)]:
            self.write(name, self.read("in/t.csv") + more)
            self.write("in/t.csv", f"a,{row}\n")
            self.again("in")
        self.assertEqual(self.again("in"), "k,v\na,1\na,2\na,3\na,4\n")

    def test_a_folder_that_gained_files(self):
        self.write("in/b.csv.gz", gzip.compress(b"v\n1\n"))
        self.write("in/c.zip", zipped({"x.csv": "v\n2\n", "y.csv": "v\n3\n"}))
        self.assertEqual(self.again("in"), "v\n1\n2\n3\n")
        self.write("in/a.csv", "v\n4\n")
        self.rename("in/c.zip", "in/d.zip")
        self.assertEqual(self.again("in"), "v\n1\n2\n3\n4\n")

    def test_in_the_middle_of_compressed_and_transcoded_files(self):
        text = table(60000).decode().replace("x", "股")
        data = text.encode("utf-16")
        for name, packed in [("in", data), *((f"in.{e}", p(data)) for e, p in PACKERS.items())]:
            args = ["cat", self.write(name, packed), "--encoding", "utf-16", "--threads", "1"]
            args += ["-o", f"{name}.csv", "--checkpoint", f"{name}.state"]
            killed = self.call(*args, env=environment(call="sync", at=13, how="kill", haste=10**7))
            self.assertEqual(killed.returncode, -9, name)
            self.assertLess(1000, len(self.read(f"{name}.csv")), name)
            self.assertLess(len(self.read(f"{name}.csv")), len(text), name)
            self.output(*args)
            self.assertTrue(self.read(f"{name}.csv") == text, name)

    def test_a_job_of_several_operators(self):
        names = ["avg", "highlow", "tiers"]
        operators = [{"operator": name, "output": f"{name}.csv"} for name in names]
        operators[2]["window"] = "1h"
        self.write("job.json", json.dumps({"inputs": ["in.csv"], "operators": operators}))
        self.write("in.csv", "symbol,time,price\n")
        for minute, price in [(30, 3), (30, 1), (45, 2)]:
            self.append("in.csv", f"A,2024-03-01T09:{minute}:00,{price}\n")
            self.output("run", "job.json", "--checkpoint", "state")
        for name in names[:2]:
            latest = self.output("cat", "--latest", f"{name}.csv")
            self.assertEqual(latest, self.output(name, "in.csv"))
        finite = self.output("tiers", "in.csv", "--window", "1h", "--bare").splitlines()
        self.assertEqual(self.read("tiers.csv").splitlines()[1:], [f"{r},closed" for r in finite])

    def test_overwrite_applies_to_the_first_start_only(self):
        self.write("in.csv", "v\n1\n")
        self.write("out.csv", "earlier\n")
        self.assertIn("--overwrite", self.call("cat", "in.csv", *JOB).stderr)
        self.assertEqual(self.again("in.csv", "--overwrite"), "v\n1\n")
        self.append("in.csv", "2\n")
        self.assertEqual(self.again("in.csv", "--overwrite"), "v\n1\n2\n")


class Refusing(RunningCase):
    def setUp(self):
        super().setUp()
        self.write("in.csv", "symbol,time,price\nA,2024-03-01T09:30:00,1\n")
        self.output("avg", "in.csv", *JOB)
        self.before = self.read("out.csv")

    def tearDown(self):
        self.assertEqual(self.read("out.csv"), self.before)

    def test_changed_settings(self):
        self.write("other.csv", self.read("in.csv"))
        self.refuses(2, ["window", "state"], "avg", "in.csv", *JOB, "--window", "5m")
        self.refuses(2, ["stock", "not given"], "avg", "in.csv", *JOB, "--stock", "B")
        self.refuses(2, ["encoding"], "avg", "in.csv", *JOB, "--encoding", "gbk")
        self.refuses(2, ["other.csv"], "avg", "other.csv", *JOB)
        self.refuses(2, ["bars"], "bars", "in.csv", *JOB)
        self.output("avg", "in.csv", *JOB, "--threads", "3", "--memory", "64M")

    def test_a_file_that_is_gone(self):
        content = self.read("in.csv")
        (self.folder / "in.csv").unlink()
        self.refuses(1, ["in.csv"], "avg", "in.csv", *JOB)
        self.refuses(1, ["in.csv", "gone"], "avg", "in.csv", "--follow", *JOB)
        self.write("in.csv", content)
        self.refuses(1, ["in.csv", "gone"], "avg", "in.csv", *JOB)

    def test_damage_but_not_a_torn_tail(self):
        whole = (self.folder / "state/state").read_bytes()
        for bad in [b"", whole[:-1], whole[:-9] + b"?" + whole[-8:]]:
            self.write("state/state", bad)
            self.refuses(1, ["state/state", "damaged"], "avg", "in.csv", *JOB)
        self.write("state/state", whole + b"half a record")
        self.output("avg", "in.csv", *JOB)

    def test_a_folder_in_use(self):
        self.write("b.csv", "v\n1\n")
        args = ["cat", "b.csv", "--follow", "-o", "b.out", "--checkpoint", "busy"]
        run = self.start(*args)
        self.until(run, (self.folder / "b.out").exists)
        self.refuses(1, ["busy", "in use"], *args)

    def test_a_pipe(self):
        os.mkfifo(self.folder / "fifo")
        self.refuses(2, ["stdin"], "avg", *JOB)
        self.refuses(2, ["fifo", "pipe"], "avg", "fifo", *JOB)

"""Live runs on a real pipe and the real clock. The simulation covers the rules in depth."""

import json
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

from tests.running import PATIENCE_SECONDS
from tests.support import TICKPIPE, Case, filled_pipe

HEADER = "symbol,time,price\n"


class Live(Case):
    def start(self, *args, stdin=subprocess.PIPE):
        job = subprocess.Popen(
            [TICKPIPE, *args, "--follow", "--bare"],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.folder,
            text=True,
        )
        watchdog = threading.Timer(PATIENCE_SECONDS, job.kill)
        watchdog.start()
        self.enterContext(job)
        self.addCleanup(job.kill)
        self.addCleanup(watchdog.cancel)
        return job

    def send(self, job, text):
        job.stdin.write(text)
        job.stdin.flush()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)


class FirstRows(Live):
    def test_a_stray_first_line_does_not_stop_the_run(self):
        job = self.start("avg", "--key", "1", "--time", "2", "--price", "3")
        self.send(job, "0:00,7\n")
        self.assertIn('"line":1', job.stderr.readline())
        self.assertIn(",4,1,closed", job.communicate("A,2024-05-06T10:00:00,4\n")[0])
        self.assertEqual(job.returncode, 0)

    def test_an_empty_last_cell_is_not_taken_for_a_trailing_separator(self):
        job = self.start("cat")
        self.send(job, "A,1,\n")
        self.assertEqual(job.stdout.readline(), "A,1,\n")
        self.assertEqual(job.communicate("B,2,x\n"), ("B,2,x\n", ""))

    def test_a_stopped_run_tells_of_a_filter_that_found_no_column(self):
        job = self.start("cat", "--where", "knid!=x")
        self.send(job, '{"kind":"x"}\n')
        job.stdout.readline()
        job.terminate()
        self.assertEqual(job.wait(), 0)
        self.assertIn("no row has the column 'knid'", job.stderr.read())

    def test_a_first_quote_does_not_hide_the_trades(self):
        job = self.start("highlow")
        self.send(job, '{"symbol":"A","time":"2024-05-06T10:00:00","bid":4,"ask":5}\n')
        job.stdout.readline()
        rows, _ = job.communicate('{"symbol":"A","time":"2024-05-06T10:00:01","price":9}\n')
        self.assertIn("A,2024-05-06,9,", rows)

    def test_a_record_with_a_new_field_is_kept_as_it_came(self):
        job = self.start("cat", "--to", "csv")
        record = '{"a":1.50,"b":[true],"c":"2"}'
        _, messages = job.communicate('{"a":1}\n' + record + "\n")
        self.assertEqual(json.loads(messages.splitlines()[0])["record"], record)


class BadRows(Live):
    def test_a_quote_that_is_never_closed_holds_up_no_row(self):
        for opening in ["", "A,first,1\n"]:
            job = self.start("cat", "--select", "price")
            self.send(job, HEADER + opening + 'A,"torn,2\nA,next,3\nA,last,4\nA,half')
            for price in "134" if opening else "34":
                self.assertEqual(job.stdout.readline(), f"{price}\n")
            self.assertIn("never closed", job.stderr.readline())
            self.assertEqual(job.communicate(",5\n")[0], "5\n")

    def test_a_stop_does_not_lose_the_rows_that_a_quote_holds_up(self):
        job = self.start("cat")
        self.send(job, 'k,v\na,1\nb,"2\nc,3\nd,4\n')
        self.assertEqual(job.stdout.readline(), "a,1\n")
        job.terminate()
        self.assertEqual((job.wait(), job.stdout.read()), (0, "c,3\nd,4\n"))

    def test_with_tabs_a_quote_in_the_last_line_is_text_in_the_end(self):
        job = self.start("cat", "--from", "tsv", "--to", "jsonl")
        self.send(job, 'k\tv\na\t1\na\t"b\n')
        job.stdout.readline()
        self.assertEqual(json.loads(job.stdout.readline()), {"k": "a", "v": '"b'})

    def test_cells_whose_lines_look_like_rows_may_be_cut_anywhere(self):
        text = "k,v\n" + "".join(f'{n},"a\n' + "b,c\n" * 50 + '"\n' for n in range(4000))
        done = self.call("cat", "--follow", stdin=text)
        self.assertEqual(done.stderr, "")
        self.assertTrue(done.stdout == text)

    def test_a_cell_of_many_lines_is_waited_for(self):
        job = self.start("cat")
        self.send(job, 'k,v\na,1\nb,"one\ntwo, three\nfour\n')
        self.assertEqual(job.stdout.readline(), "a,1\n")
        self.assertEqual(job.communicate('"\n'), ('b,"one\ntwo, three\nfour\n"\n', ""))


class Windows(Live):
    def test_a_window_is_forgotten_soon_after_it_may_be(self):
        job = self.start("avg", "--revise", "1m")
        self.send(job, HEADER + "".join(f"A,2024-05-06T10:0{n}:30,1\n" for n in [0, 1, 2, 3, 4]))
        self.send(job, "A,2024-05-06T10:05:30,1\n" * 5)
        for _ in range(5):
            self.assertIn("closed", job.stdout.readline())
        self.send(job, "A,2024-05-06T10:00:00,3\nA,2024-05-06T10:03:00,3\n")
        self.assertIn("10:04:00,2,2,revised", job.stdout.readline())
        self.assertIn("too late", job.stderr.readline())

    def test_a_quiet_feed_closes_its_window_and_a_late_tick_revises_it(self):
        job = self.start("avg", "--window", "1s", "--lateness", "50ms")
        window = "A,2024-05-06T10:00:00,2024-05-06T10:00:01"
        self.send(job, HEADER + "A,2024-05-06T10:00:00.8,4\n")
        self.assertEqual(job.stdout.readline(), f"{window},4,1,closed\n")
        self.send(job, "A,2024-05-06T10:00:00.1,5\n")
        self.assertEqual(job.stdout.readline(), f"{window},4.5,2,revised\n")
        self.assertEqual(job.communicate(), ("", ""))
        self.assertEqual(job.returncode, 0)

    def test_updates_come_at_once_and_a_signal_stops_in_order(self):
        for stop in (signal.SIGINT, signal.SIGTERM):
            job = self.start("avg", "--window", "1h", "--updates")
            self.send(job, HEADER)
            for price, totals in ((4, "4,1"), (6, "5,2")):
                self.send(job, f"A,2024-05-06T10:00:00,{price}\n")
                self.assertTrue(job.stdout.readline().endswith(f",{totals},open\n"))
            job.send_signal(stop)
            self.assertEqual(job.wait(), 0)
            self.assertNotIn("closed", job.stdout.read())

    def test_an_idle_run_is_never_woken(self):
        job = self.start("avg", "--window", "1s", "--lateness", "50ms")
        self.send(job, HEADER + "A,2024-05-06T10:00:00.9,4\n")
        self.assertIn("closed", job.stdout.readline())

        def activity():
            tasks = Path(f"/proc/{job.pid}/task").iterdir()
            return [(task / "schedstat").read_text() for task in tasks]

        def slept_a_second():
            before = activity()
            time.sleep(1.1)
            return activity() == before

        self.until(slept_a_second)

    def test_a_reader_that_pauses_makes_no_tick_late(self):
        rows = (f"A,2024-05-06T10:00:{i // 1000:02}.999,{i % 7 + 1}\n" for i in range(30_000))
        feed = self.enterContext(filled_pipe((HEADER + "".join(rows)).encode()))
        job = self.start("tiers", "--window=1s", "--lateness=500ms", stdin=feed)
        time.sleep(1.5)
        self.assertEqual(job.communicate()[0].count("\n"), 30_000)


class Metrics(Live):
    def scrape(self, port):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{port}/metrics") as reply:
                return reply.read().decode()
        except urllib.error.URLError:
            return ""

    def test_promtool_accepts_them_whatever_the_input_is_called(self):
        name = self.write('a"b\\c\n\x1b.csv', HEADER + "A,2024-05-06T10:00:00Z,4\nA,x,y\n")
        port = self.free_port()
        job = self.start("avg", name, "--metrics", str(port), "--lateness", "1h")
        self.until(lambda: "event_clock_seconds" in self.scrape(port))
        text = self.scrape(port)
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        self.assertIn('operator="avg",outcome="rejected"} 1\n', text)
        self.assertIn("\ntickpipe_event_clock_seconds 17149896", text)
        self.assertRegex(text, r'\ntickpipe_input_holds_clock{input="a\\"b\\\\.*csv"} 1\n')
        self.assertRegex(text, r"\ntickpipe_input_lag{.*} 0\n")
        self.assertNotIn("\x1b", text)
        listening = Path(f"/proc/{job.pid}/net/tcp").read_text()
        self.assertIn(f"0100007F:{port:04X} 00000000:0000 0A", listening)
        job.terminate()
        self.assertEqual(job.wait(), 0)

    def test_a_port_that_is_wrong_or_taken_is_named(self):
        job = ("avg", "--follow", "--metrics")
        self.refuses(2, ["--metrics", "70000"], *job, "70000")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            self.refuses(1, ["--metrics", str(port), "in use"], *job, port)

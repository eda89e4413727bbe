"""Formats, stdout and files."""

import csv
import gzip
import io
import json
import lzma
import os
import pty
import random
import resource
import signal
import subprocess
import tty
import zipfile

from tests.sinks_support import SinkCase, csv_of

TICKS = "symbol,time,price\n007,2024-03-01T09:30:00,10\n007,2024-03-01T09:30:30,11\n"
HEADER = "stockid,window_start,window_end,avg,ticks\n"
MINUTE = "007,2024-03-01T09:30:00,2024-03-01T09:31:00,10.5,2\n"
HOSTILE = ["\x1b]0;title\x07", "\x9b2J", "a\rb", "../../x", "=cmd()", '"', "\u202eabc", "\x7f"]


class Formats(SinkCase):
    def test_the_extension_chooses_the_format(self):
        for name in ("o.csv", "o.TSV", "o.jsonl", "o.txt"):
            self.output("avg", "-o", name, stdin=TICKS)
        self.assertEqual(self.read("o.csv"), HEADER + MINUTE)
        self.assertEqual(self.read("o.txt"), HEADER + MINUTE)
        self.assertEqual(self.read("o.TSV"), (HEADER + MINUTE).replace(",", "\t"))
        self.assertEqual(
            self.read("o.jsonl"),
            '{"stockid":"007","window_start":"2024-03-01T09:30:00",'
            '"window_end":"2024-03-01T09:31:00","avg":10.5,"ticks":2}\n',
        )

    def test_bare_has_no_header(self):
        self.assertEqual(self.output("avg", "--bare", stdin=TICKS), MINUTE)

    def test_any_text_reads_back_the_same(self):
        chance = random.Random(4)
        for to, breaks in (("csv", "\r\n"), ("tsv", "")):
            for width in (1, 3):
                letters = 'ab7 ,;|"\t\\#浦' + breaks
                records = [
                    {
                        f"name{i}": "".join(chance.choices(letters, k=chance.choice((0, 1, 3, 70))))
                        or None
                        for i in range(width)
                    }
                    for _ in range(400)
                ]
                # White space alone is a blank row, unless only its first cell needs quotes.
                records = [
                    r for r in records if not "".join(v or "" for v in [*r.values()][1:]).isspace()
                ]
                with self.subTest(to=to, width=width):
                    self.output("cat", "-o", f"o.{to}", stdin="\n".join(map(json.dumps, records)))
                    want = [[value or "" for value in record.values()] for record in records]
                    self.assertEqual(self.rows("cat", f"o.{to}")[1:], want)
                    dialect = "excel" if to == "csv" else "excel-tab"
                    theirs = csv.reader(io.StringIO(self.read(f"o.{to}"), newline=""), dialect)
                    self.assertEqual(list(theirs)[1:], want)

    def test_line_breaks_in_tsv_read_back_the_same(self):
        chance = random.Random(5)
        rows = [["p", "q", "r"]] + [
            ["a" + "".join(chance.choices('b "\n\r', k=chance.choice((0, 3, 70)))) for _ in "pqr"]
            for _ in range(9000)
        ]
        self.output("cat", "-o", "o.tsv", stdin=csv_of(rows))
        for live in [[], ["--checkpoint", "state"]]:
            self.output("cat", "o.tsv", *live, "-o", "back.csv", "--overwrite")
            self.assertTrue(self.rows("cat", "back.csv") == rows, live)

    def test_a_header_cannot_pass_for_something_else(self):
        for name in ("#n", "a;b", "[x]"):
            written = self.output("cat", "--to", "csv", stdin=json.dumps({name: "v"}))
            self.assertEqual(
                json.loads(self.output("cat", "--to", "jsonl", stdin=written)), {name: "v"}
            )

    def test_json_keeps_hostile_text(self):
        source = csv_of([["key", "n"]] + [[text, "1"] for text in HOSTILE])
        lines = self.output("cat", "--to", "jsonl", stdin=source).split("\n")[:-1]
        self.assertEqual([json.loads(line)["key"] for line in lines], HOSTILE)

    def test_excel_runs_nothing_and_keeps_digits(self):
        cases = {
            "=1+1": "'=1+1",
            "+A1": "'+A1",
            "-A1": "'-A1",
            "@SUM(A1,A2)": "'@SUM(A1,A2)",
            " =1": "' =1",
            "\t=1": "'\t=1",
            "-1.5": "-1.5",
            "0.5": "0.5",
            "000001": '="000001"',
            "1709303459999999999": '="1709303459999999999"',
            '01"&A1&"': '01"&A1&"',
            "x;=1": "x;=1",
        }
        source = csv_of([["=name", "n"]] + [[text, "x"] for text in cases])
        written = self.output("cat", "--to", "excel", stdin=source)
        self.assertTrue(written.startswith("\ufeff'=name,n\n"))
        self.assertIn('"x;=1"', written)
        rows = list(csv.reader(io.StringIO(written)))[1:]
        self.assertEqual([row[0] for row in rows], list(cases.values()))

    def test_a_table_aligns_wide_text_and_numbers(self):
        self.assertEqual(
            self.output("tags", "--to", "table", stdin="tags\n" + "社交游戏\n" * 12 + "go\n"),
            "tag       freq\n社交游戏    12\ngo           1\n",
        )

    def test_a_long_table_keeps_every_row(self):
        source = "a,b\n" + "".join(f"{n},some text\n" for n in range(500_000))
        lines = self.output("cat", "--to", "table", stdin=source).splitlines()
        self.assertEqual(sum(line.endswith("some text") for line in lines), 500_000)


class Stdout(SinkCase):
    def on_terminal(self, *args):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        tty.setraw(theirs)
        self.assertEqual(self.start(*args, stdout=theirs).wait(), 0)
        os.write(theirs, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(ours, 4096)
        return shown[:-1].decode()

    def test_a_terminal_gets_a_table(self):
        shown = self.on_terminal("avg", self.write("in.csv", TICKS))
        self.assertRegex(shown, r"^stockid  window_start +window_end +avg  ticks\n007 ")

    def test_no_control_character_reaches_a_terminal(self):
        self.write("in.csv", csv_of([["k\x1b", "n"]] + [[text, "1"] for text in HOSTILE]))
        for to in ("table", "csv", "tsv", "jsonl", "excel"):
            with self.subTest(to):
                shown = self.on_terminal("cat", "in.csv", "--to", to)
                self.assertIn("\\u001b]0;title\\u0007", shown)
                self.assertNotRegex(shown, "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")

    def test_a_closed_pipe_ends_the_run_quietly(self):
        run = self.start("cat", self.write("in.csv", "a,b\n" + "1,2\n" * 2_000_000))
        run.stdout.readline()
        run.stdout.close()
        self.assertEqual((run.wait(), run.stderr.read()), (0, b""))

    def test_a_full_disk_is_an_error(self):
        self.refuses(1, ["No space"], "avg", "-o", "/dev/full", stdin=TICKS)

    def test_dev_stdout_keeps_the_place_that_the_shell_gave(self):
        self.write("log", "earlier\n")
        with open(self.folder / "log", "ab") as log:
            self.start("avg", self.write("in.csv", TICKS), "-o", "/dev/stdout", stdout=log).wait()
        self.assertEqual(self.read("log"), "earlier\n" + HEADER + MINUTE)

    def test_a_named_pipe_is_written_to(self):
        os.mkfifo(self.folder / "pipe")
        self.start("avg", self.write("in.csv", TICKS), "-o", "pipe")
        self.assertEqual(self.read("pipe"), HEADER + MINUTE)
        self.assertTrue((self.folder / "pipe").is_fifo())


class Files(SinkCase):
    def test_a_signal_leaves_the_old_file_and_nothing_else(self):
        self.write("o.csv", "before\n")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            run = self.start("cat", "-o", "o.csv")
            run.stdin.write(b"a,b\n" + b"1,2\n" * 2_000_000)
            run.send_signal(number)
            self.assertEqual(run.wait(), -number)
            self.assertEqual(self.tree(), {"o.csv": "before\n"})

    def test_a_failed_write_leaves_the_old_file(self):
        self.write("o.csv", "a,b\n" * 20_000)
        for how in ("--overwrite", "--append"):
            run = self.start("cat", "-o", "o.csv", how)
            resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
            rows = 10_000 if how == "--append" else 50_000
            self.assertIn(b"too large", run.communicate(b"a,b\n" + b"1,2\n" * rows)[1])
            self.assertEqual((run.returncode, self.tree()), (1, {"o.csv": "a,b\n" * 20_000}))

    def test_a_file_may_end_anywhere_in_the_pieces_that_it_is_written_in(self):
        piece = 128 << 10
        for size in [piece - 1, piece, piece + 1, 2 * piece, 9 * piece + 77]:
            text = "a,b\n" + "".join(f"{n:07},abcdefg\n" for n in range(size // 16 - 1))
            text += "1,".ljust(size - len(text) - 1, "x") + "\n"
            self.output("cat", self.write("in.csv", text), "-o", "out.csv")
            self.assertTrue(self.read("out.csv") == text, size)

    def test_a_replaced_file_keeps_its_mode_and_its_link(self):
        self.write("data/real.csv", "before\n")
        (self.folder / "data/real.csv").chmod(0o600)
        (self.folder / "data/link.csv").symlink_to("real.csv")
        self.output("avg", "-o", "data/link.csv", stdin=TICKS)
        self.assertTrue((self.folder / "data/link.csv").is_symlink())
        self.assertEqual(self.read("data/real.csv"), HEADER + MINUTE)
        self.assertEqual((self.folder / "data/real.csv").stat().st_mode & 0o777, 0o600)

    def test_a_missing_folder_is_refused_before_any_input_is_read(self):
        run = self.start("avg", "-o", "nowhere/o.csv")
        self.assertEqual(run.wait(), 1)
        self.assertIn(b"no folder", run.stderr.read())

    def test_append_writes_one_header(self):
        for _ in range(2):
            self.output("avg", "-o", "o.csv", "--append", stdin=TICKS)
        self.assertEqual(self.read("o.csv"), HEADER + MINUTE * 2)

    def test_append_takes_another_programs_header_and_ends_its_last_line(self):
        self.write("o.csv", '\ufeff"a","b"\r\n1,2')
        self.output("cat", "-o", "o.csv", "--append", stdin="a,b\n3,4\n")
        self.assertEqual(self.read("o.csv"), '\ufeff"a","b"\r\n1,2\n3,4\n')

    def test_append_refuses_other_columns(self):
        for name in ("o.csv", "o.jsonl"):
            self.output("avg", "-o", name, stdin=TICKS)
            before = self.read(name)
            self.refuses(2, [name, "high"], "highlow", "-o", name, "--append", stdin=TICKS)
            self.assertEqual(self.read(name), before)

    def test_a_compressed_name_gets_compressed_text(self):
        def unzip(data):
            return zipfile.ZipFile(io.BytesIO(data)).read("o.csv")

        for suffix, unpack in (("gz", gzip.decompress), ("xz", lzma.decompress), ("zip", unzip)):
            self.output("avg", "-o", f"o.csv.{suffix}", stdin=TICKS)
            packed = (self.folder / f"o.csv.{suffix}").read_bytes()
            self.assertEqual(unpack(packed).decode(), HEADER + MINUTE)
        self.output("avg", "-o", "o.tsv.zst", stdin=TICKS)
        self.assertEqual((self.folder / "o.tsv.zst").read_bytes()[:4], b"\x28\xb5\x2f\xfd")
        self.assertEqual(self.output("cat", "o.tsv.zst"), HEADER + MINUTE)

    def test_gzip_of_any_size_is_whole_and_the_same_on_any_threads(self):
        rng = random.Random(1)
        for size in (2 << 17, (2 << 17) + 1, 3_000_000):
            lines = [f"x{rng.randbytes(40).hex()},1\n" for _ in range(size // 84 - 1)]
            text = "a,b\n" + "".join(lines)
            text += "y" * (size - len(text) - 3) + ",1\n"
            packed = set()
            for threads in (1, 3):
                self.output("cat", self.write("i.csv", text), "-o", "o.gz", "--threads", threads)
                packed.add((self.folder / "o.gz").read_bytes())
            self.assertEqual([gzip.decompress(each).decode() for each in packed], [text])
        self.output("cat", "i.csv", "--where", "b=2", "--bare", "-o", "none.gz")
        self.assertEqual((self.folder / "none.gz").read_bytes()[:2], b"\x1f\x8b")
        self.assertEqual(gzip.decompress((self.folder / "none.gz").read_bytes()), b"")

    def test_a_name_that_cannot_be_honoured_is_refused(self):
        self.refuses(2, ["parquet"], "avg", "-o", "o.parquet", stdin=TICKS)
        self.refuses(2, ["live"], "avg", "--follow", "-o", "o.csv.gz", stdin=TICKS)
        self.refuses(2, ["--append"], "avg", "--append", "-o", "o.csv.gz", stdin=TICKS)
        self.assertEqual(self.tree(), {})


class LiveFiles(SinkCase):
    def test_rows_appear_as_they_come(self):
        run = self.start("cat", "--follow", "-o", "o.csv")
        run.stdin.write(b"a,b\n1,2\n")
        self.wait_for(lambda: self.tree() == {"o.csv": "a,b\n1,2\n"})
        run.communicate(b"3,4\n")
        self.assertEqual(self.tree(), {"o.csv": "a,b\n1,2\n3,4\n"})

    def test_an_existing_file_needs_append_or_overwrite(self):
        self.write("o.csv", "a,b\n1,2\n")
        follow = ("cat", "--follow", "-o", "o.csv")
        self.refuses(2, ["--append", "--overwrite"], *follow, stdin="a,b\n3,4\n")
        self.output(*follow, "--append", stdin="a,b\n3,4\n")
        self.assertEqual(self.read("o.csv"), "a,b\n1,2\n3,4\n")
        self.output(*follow, "--overwrite", stdin="c,d\n5,6\n")
        self.assertEqual(self.read("o.csv"), "c,d\n5,6\n")

    def test_a_failed_write_leaves_whole_lines(self):
        run = self.start("cat", "--follow", "-o", "o.csv", stdout=subprocess.DEVNULL)
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (1001, 1001))
        run.communicate(b"a,b\n" + b"1,2\n" * 1000)
        self.assertEqual(run.returncode, 1)
        self.assertRegex(self.read("o.csv"), r"\Aa,b\n(1,2\n)*\Z")

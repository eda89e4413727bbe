"""The command line: help, mistakes, refusals, signals and what goes to stderr."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import time

from tests.support import ROOT, TICKPIPE, Case

TICKS = "symbol,time,price\nA,2024-05-06T10:00:01,4\nB,2024-05-06T10:00:02,6\n"
# Nothing is ever sent to this address: each call that names it is refused first.
TOPIC = "kafka://127.0.0.1:1/"


class Options(Case):
    def setUp(self):
        super().setUp()
        self.write("in.csv", TICKS)

    def commands(self):
        return re.findall(r"^  (\w+)  +[A-Z]", self.output("--help"), re.MULTILINE)

    def test_each_command_has_help_with_examples_that_parse(self):
        self.assertGreaterEqual(len(self.commands()), 12)
        for command in self.commands():
            text = self.output(command, "--help")
            self.assertEqual(text, self.output("help", command))
            examples = re.findall(r"^  tickpipe ([^|>\n]*)", text, re.MULTILINE)
            self.assertTrue(examples, command)
            for example in examples:
                self.assertEqual(self.output(*shlex.split(example), "--help"), text)

    def test_help_lists_only_the_options_of_its_command(self):
        self.assertIn("--top=N", self.output("tags", "-h"))
        self.assertNotIn("--top", self.output("avg", "-h"))
        self.assertRegex(self.output("avg", "-h"), r"2s\s+by\s+default")

    def test_the_options_page_is_current(self):
        page = (ROOT / "docs/options.md").read_text()
        hint = "run: build/tickpipe reference markdown > docs/options.md"
        self.assertEqual(self.output("reference", "markdown"), page, hint)

    def test_bash_completes_commands_options_and_words(self):
        self.write("completion", self.output("reference", "bash"))
        script = 'source completion; COMP_WORDS=(tickpipe "$@"); COMP_CWORD=$#; _tickpipe'
        for typed, offered in [
            (["hi"], "highlow"),
            (["tags", "--top"], "--top"),
            (["avg", "--top"], ""),
            (["avg", "--to", "t"], "tsv table"),
        ]:
            command = ["bash", "-c", script + '; echo "${COMPREPLY[*]}"', "-", *typed]
            said = subprocess.check_output(command, cwd=self.folder, text=True)
            self.assertEqual(said.strip(), offered)

    def test_version_names_the_libraries_and_the_kernel(self):
        text = self.output("--version", env={"TICKPIPE_KERNEL": "portable"})
        self.assertIn("kernel portable\n", text)
        for library in ("tickpipe", "librdkafka", "Concurrency Kit", "cJSON", "GLib", "ISA-L"):
            self.assertRegex(text, rf"{library} \d+\.\d+")

    def test_a_wrong_call_says_what_would_mend_it(self):
        for line, *words in [
            ("", "Commands:"),
            ("agv", "did you mean avg?"),
            ("--window 5s avg", "command comes before"),
            ("avg --widnow 5s", "did you mean --window?"),
            ("avg --win=5s", "did you mean --window?"),
            ("avg -window 5s", "--window"),
            ("avg in.csv --window", "--window needs a value"),
            ("avg --bare=no", "--bare takes no value"),
            ("avg --top 3", "--top", "tags"),
            ("avg --window 5", "--window", "'5'", "5s"),
            ("avg --window 0s", "above 0"),
            ("avg --window 99999999999999d", "limit"),
            ("avg --to json", "did you mean jsonl?"),
            ("avg --threads 0", "--threads", "from 1"),
            ("avg --memory 256", "256'", "64M"),
            ("avg --speed -1", "--speed", "max"),
            ("avg --delimiter ab", "--delimiter", "0x01"),
            ("avg --decimal x", "--decimal"),
            ("avg --set stockid", "NAME=VALUE"),
            ("avg --stock ''", "--stock", "empty"),
            ("avg -o a.csv -o b.csv", "twice"),
            ("avg --append --overwrite", "not both"),
            ("avg --holidays days.txt", "--sessions"),
            ("avg in.csv --stop-at-end", "--stop-at-end", "kafka://"),
            ("avg in.csv --group g", "--checkpoint"),
            ("avg in.csv --follow --speed 2", "--speed", "--follow"),
            ("avg in.csv --checkpoint state", "stdout", "-o"),
            ("avg --checkpoint state -o out.csv", "stdin"),
            ("avg in.csv -o s3://bucket/key", "s3://"),
            (f"avg {TOPIC}a -o {TOPIC}b", "--group"),
            (f"avg {TOPIC}a -o {TOPIC}b --checkpoint state", "--group"),
            (f"avg {TOPIC}a -o out.csv --group g", "--checkpoint"),
            (f"avg {TOPIC}a,b -o {TOPIC}b --group g", "an input"),
            ("partitions", "one folder"),
            ("sample ticks", "trades"),
        ]:
            with self.subTest(line):
                self.refuses(2, words, *shlex.split(line))
        self.assertEqual(os.listdir(self.folder), ["in.csv"])

    def test_no_place_is_written_twice_or_read_and_written(self):
        os.symlink(".", self.folder / "here")
        self.write("days.txt", "2024-01-01\n")
        for line, *words in [
            ("-o out.csv --rejects ./out.csv", "--rejects", "the output"),
            ("-o out.csv --stats here/out.csv", "--stats"),
            ("--rejects both --stats both", "--rejects and --stats"),
            ("--stats -", "stdout"),
            ("--rejects in.csv", "input"),
            ("--stats here/in.csv", "input"),
            ("--sessions 09:00-15:00 --holidays days.txt -o days.txt", "--holidays"),
        ]:
            with self.subTest(line):
                self.refuses(2, words, "avg", "in.csv", *line.split())
        with open(self.folder / "in.csv", "a") as same:
            command = [TICKPIPE, "cat", "in.csv"]
            done = subprocess.run(command, cwd=self.folder, stdout=same, stderr=subprocess.PIPE)
        self.assertEqual(done.returncode, 2)
        self.assertEqual(self.read("in.csv"), TICKS)

    def test_values_may_be_spelled_in_several_ways(self):
        wanted = self.output("avg", "in.csv", "--window", "90s")
        self.assertIn("10:01:30", wanted)
        for window in ("1.5m", "1m30s", "90000ms"):
            self.assertEqual(self.output("avg", f"--window={window}", "--", "in.csv"), wanted)
        for delimiter in ("tab", "\\t", "0x09", "\\011"):
            tabs = "a\tb,c\nx\ty,z\n"
            self.assertEqual(
                self.output("cat", "--delimiter", delimiter, "--select", "a", stdin=tabs), "a\nx\n"
            )
        self.assertEqual(self.output("cat", "in.csv", "--stock", "A", "--stock", "B,C"), TICKS)

    def test_messages_hold_no_secret_and_no_control_character(self):
        for words in (
            ["-X", "hunter2"],
            ["--sasl.password=hunter2"],
            ["kafka://me:hunter2@127.0.0.1:1/ticks"],
            ["-o", "https://me:hunter2@127.0.0.1:1/"],
            ["no\x1b[2Jfile"],
            ["--window", "\x1b[2J"],
        ):
            done = self.call("avg", *words)
            self.assertNotEqual(done.returncode, 0)
            self.assertNotRegex(done.stderr, "hunter2|\x1b")

    def test_the_ledger_is_told_only_when_rows_were_left_out(self):
        self.assertEqual(self.call("avg", "in.csv", "--stock", "A").stderr, "")
        done = self.call("avg", "--stats", "s.json", stdin=TICKS + "A,2024-05-06T10:00:03,\n")
        self.assertRegex(done.stderr, r"\A[^\n]*rows=3 no_price=1 used=2\n\Z")
        self.assertEqual(json.loads(self.read("s.json"))["no_price"], 1)

    def test_changed_settings_do_not_fit_a_checkpoint(self):
        job = ["avg", "in.csv", "-o", "out.csv", "--checkpoint", "state"]
        self.output(*job)
        self.output(*job, "--window", "60s", "--threads", "1", "--lateness", "5s")
        for change in (["--window", "5s"], ["--stock", "A"], ["--bare"]):
            done = self.call(*job, *change)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(change[0], done.stderr)

    def start(self, *args, **streams):
        process = subprocess.Popen(
            [TICKPIPE, *args],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            env=os.environ | {"TERM": "xterm"},
            **streams,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def test_a_finite_run_dies_by_a_signal_and_leaves_nothing(self):
        process = self.start("cat", "-o", "out.csv", "--stats", "s.json", "--rejects", "bad.jsonl")
        process.stdin.write(b"a,b\n" + b"1,x\n" * 1_000_000)  # More than a pipe holds.
        process.terminate()
        self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual(os.listdir(self.folder), ["in.csv"])

    def test_a_live_run_ends_in_order_on_either_signal(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start("cat", "--follow", "--stats", "s.json", stdout=subprocess.PIPE)
            process.stdin.write(TICKS.encode())
            process.stdin.flush()
            self.assertEqual(b"".join(process.stdout.readline() for _ in range(3)).decode(), TICKS)
            process.send_signal(number)
            process.send_signal(number)
            self.assertEqual(process.wait(60), 0)
            self.assertEqual(json.loads(self.read("s.json"))["used"], 2)

    def test_a_closed_pipe_ends_quietly(self):
        self.write("big.csv", "a,b\n" + "1,x\n" * 500_000)
        script = f"set -o pipefail; {shlex.quote(TICKPIPE)} cat big.csv | head -1"
        done = subprocess.run(["bash", "-c", script], cwd=self.folder, capture_output=True)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, b"a,b\n", b""))

    def test_a_terminal_sees_progress_and_then_the_ledger(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start("avg", "-o", "out.csv", stderr=terminal)
        process.stdin.write(TICKS.encode())
        os.set_blocking(screen, False)
        os.close(terminal)
        shown, deadline = b"", time.monotonic() + 60
        with open(screen, "rb", buffering=0, closefd=False) as reader:
            while b"a second" not in shown and time.monotonic() < deadline:
                process.stdin.write(b"A,2024-05-06T10:00:03,5\n" * 20_000)
                time.sleep(0.05)
                shown += reader.read(4096) or b""
            process.communicate(timeout=60)
            os.set_blocking(screen, True)
            with contextlib.suppress(OSError):  # How a terminal says that all has been read.
                while more := reader.read(65536):
                    shown += more
        self.assertRegex(shown.decode(), r"\d+ rows, \d+ a second.*\r\x1b\[K.*used=\d+\r\n\Z")

"""The monitor: plain, and in a real terminal under tmux."""

import json
import os
import re
import shlex
import signal
import subprocess

from tests.sinks_support import SinkCase
from tests.support import TICKPIPE

TICKS = """symbol,time,price
AAA,2024-03-01T09:30:00,10
浦发银行,2024-03-01T09:30:01,20
AAA,2024-03-01T09:30:20,12.25
AAA,2024-03-01T09:31:10,9.5
浦发银行,2024-03-01T09:31:15,25
AAA,2024-03-01T09:31:20,9
"""


class Plain(SinkCase):
    def test_a_line_for_each_minute_and_each_new_extreme(self):
        lines = self.output("watch", "--stock", "AAA", stdin=TICKS).splitlines()
        self.assertEqual(
            [" ".join(line.removeprefix("2024-03-01T").split()) for line in lines],
            [
                "09:30:00.000 AAA high 10",
                "09:30:00.000 AAA low 10",
                "09:30:20.000 AAA high 12.25",
                "09:30:00 AAA avg 11.125 2 ticks, closed",
                "09:31:10.000 AAA low 9.5",
                "09:31:20.000 AAA low 9",
                "09:31:00 AAA avg 9.25 2 ticks, closed",
            ],
        )

    def test_a_file_is_followed_until_a_signal(self):
        run = self.start("watch", self.write("in.csv", "symbol,time,price\n"))
        with open(self.folder / "in.csv", "a") as source:
            source.write("\x1b[2JA,2024-03-01T09:30:00,10\n")
        self.assertRegex(run.stdout.readline().decode(), r"  \\u001b\[2JA +high +10\n")
        run.terminate()
        self.assertEqual(run.wait(), 0)


class Screen(SinkCase):
    def tmux(self, *args):
        server = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket"]
        return subprocess.run([*server, *args], capture_output=True, check=True).stdout.decode()

    def watch(self, words, before="", size=(100, 20)):
        """Runs `before tickpipe watch words`, and then shows how it ended."""
        start = shlex.quote(f"echo $$ > pid; exec {shlex.quote(TICKPIPE)} watch {words}")
        script = (
            f"trap : INT; echo earlier; was=$(stty -g); {before} sh -c {start}; status=$?;"
            '[ "$was" = "$(stty -g)" ] && echo "restored, status $status"; exec sleep 600'
        )
        shape = ("-x", str(size[0]), "-y", str(size[1]), "-c", self.folder)
        self.tmux("new-session", "-d", *shape, "sh", "-c", script)
        self.addCleanup(self.tmux, "kill-session")

    def screen(self, *how):
        return self.tmux("capture-pane", "-p", *how)

    def sees(self, pattern, *keys):
        """Presses keys, and waits until the screen matches."""
        if keys:
            self.tmux("send-keys", *keys)
        self.wait_for(
            lambda: re.search(pattern, self.screen(), re.MULTILINE),
            lambda: f"no {pattern} in\n{self.screen()}",
        )

    def add(self, line):
        with open(self.folder / "in.csv", "a") as source:
            source.write(line + "\n")

    def test_shows_every_column_and_stays_when_a_replay_ends(self):
        self.watch(f"{self.write('in.csv', TICKS)} --speed max")
        self.sees(r"ENDED +in.csv .*2024-03-01T09:3\d:\d\d +\d+ rows/s +lag 0")
        self.sees(r"rows 6 +used 6 +rejected 0")
        self.sees(r"^ AAA +9.00 +-1.00 +-10.00% +9.250 +12.25 +09:30:20 +9.00 +09:31:20 +▇▁$")
        self.sees(r"^ 浦发银行 +25 +\+5 +\+25.00% +25.0 +25 +09:31:15 +20 +09:30:01 +▁▇$")
        narrow, wide = (line for line in self.screen().splitlines() if "00%" in line)
        self.assertEqual(len(narrow), len(wide) + 4, "each wide character takes two places")
        self.assertRegex(self.screen("-e"), r"\x1b\[31m *-1.00(.|\n)*\x1b\[32m *\+5")
        self.sees(r"\Aearlier\n(.|\n)*restored, status 0", "q")

    def test_no_color_is_honoured(self):
        self.watch(f"{self.write('in.csv', TICKS)} --speed max", before="NO_COLOR=1")
        self.sees("ENDED")
        self.assertNotRegex(self.screen("-e"), r"\x1b\[(\d+;)*3[0-7]m")

    def test_keys_filter_sort_and_chart_while_ticks_come_on_stdin(self):
        self.watch("", before=f"cat {self.write('in.csv', TICKS)} |")
        self.sees(r"ENDED(.|\n)*AAA.*\n 浦发")
        self.sees(r"浦发.*\n AAA(.|\n)*sort: gain", "s")
        self.sees(r"TREND\n AAA.*\n\n(.|\n)*/aa .*1/1", "/", "a", "a", "q", "BSpace", "Enter")
        self.sees("2/2", "Escape", "Down")
        self.sees(r"AAA(.|\n)*12.25 ┤▄(.|\n)* 9.00 ┤████▄▄▄▄(.|\n)*09:30", "Enter")
        self.sees(r"浦发(.|\n)*25 ┤", "Up")
        self.sees("TREND", "Enter")

    def test_freezing_holds_the_screen_and_not_the_stream(self):
        self.watch(f"{self.write('in.csv', TICKS)} --rejects bad.jsonl")
        self.sees(r"LIVE(.|\n)*AAA +9.00")
        self.sees("FROZEN", "Space")
        self.add("AAA,2024-03-01T09:31:30,77\nbad row")
        self.wait_for(lambda: "bad row" in self.read("bad.jsonl"))
        self.sees(r"AAA +9.00(.|\n)*2/2", "Down")
        self.sees(r"LIVE(.|\n)*AAA +77.00", "Space")

    def test_rejects_and_hostile_names_are_shown_as_text(self):
        self.watch(self.write("in.csv", TICKS))
        self.add("\x1b[2JB,2024-03-01T09:31:30,1\nAAA,2024-03-01T09:31:30,1O")
        self.sees(r"rejected 1(.|\n)*\\u001b\[2JB +1 (.|\n)*rejected in.csv:9: .*1O")
        self.sees(r"tickpipe: rejected in.csv:9(.|\n)*restored, status 0", "q")

    def test_hot_tags(self):
        ticks = (
            {"symbol": "A", "time": f"2024-03-01T09:3{n}:00", "price": 1, "tags": tags}
            for n, tags in enumerate((["bank", "利好"], ["利好"], ["利好", "bank", "x"]))
        )
        self.watch(self.write("in.jsonl", "".join(json.dumps(tick) + "\n" for tick in ticks)))
        self.sees("hot tags 利好 3 · bank 2 · x 1")

    def test_tags_need_no_prices(self):
        self.watch(self.write("in.csv", "time,tag\n2024-03-01T09:30:00,bank\n"))
        self.sees(r"2024-03-01T09:3(.|\n)*used 1 (.|\n)*hot tags bank 1")

    def test_many_stocks_and_any_size(self):
        ticks = "".join(f"S{n:04},2024-03-01T09:30:00,{n + 1}\n" for n in range(5000))
        self.watch(self.write("in.csv", "symbol,time,price\n" + ticks))
        self.sees("1/5,000")
        self.sees(r"S4999 +5000 (.|\n)*5,000/5,000", "End")
        self.tmux("resize-window", "-x", "30", "-y", "6")
        self.sees(r"STOCK +LAST +% +HIGH +LOW\n S4998.*\n S4999")
        self.tmux("resize-window", "-x", "2", "-y", "2")
        self.tmux("send-keys", "Enter")
        self.tmux("resize-window", "-x", "120", "-y", "40")
        self.sees(r"CHANGE(.|\n)*S4999(.|\n)*┤")

    def test_the_terminal_is_restored_on_every_exit(self):
        self.write("in.csv", TICKS)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            with self.subTest(number):
                self.watch("in.csv")
                self.sees("LIVE")
                os.kill(int(self.read("pid")), number)
                self.sees(r"\Aearlier\n(.|\n)*restored, status 0")

    def test_the_terminal_is_restored_after_a_crash(self):
        self.watch(self.write("in.csv", TICKS), before="ulimit -c 0;")
        self.sees("LIVE")
        os.kill(int(self.read("pid")), signal.SIGABRT)
        self.sees(r"\Aearlier\n(.|\n)*restored, status 134")

    def test_an_error_is_shown_after_the_screen_is_given_back(self):
        self.watch(self.write("in.csv", "name,time,price\nA,2024-03-01T09:30:00,1\n"))
        self.sees(r"\Aearlier\n(.|\n)*--key(.|\n)*restored, status [12]")

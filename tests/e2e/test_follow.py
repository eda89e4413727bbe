"""--follow on files, folders and pipes."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import time

from tests.e2e.test_files import PACKERS, zipped
from tests.faults import environment
from tests.running import RunningCase, let_file_clock_tick


class Following(RunningCase):
    def follow(self, *args, **how):
        return self.start("cat", *args, "--follow", "--select", "v", "--bare", **how)

    def expect(self, run, *rows):
        """Waits until there are as many rows as these, which they must be, in any order."""
        self.until(run, lambda: len(run.lines()) >= len(rows))
        self.assertCountEqual(run.lines(), map(str, rows))

    def finish(self, run, *rows):
        self.expect(run, *rows)
        self.stop(run)
        self.assertCountEqual(run.lines(), map(str, rows))


class Files(Following):
    def test_a_half_written_line_waits(self):
        self.write("in.csv", "k,v\na,1\na,2")
        run = self.follow("in.csv")
        self.expect(run, 1)
        self.append("in.csv", "34\na,5")
        self.finish(run, 1, 234)

    def test_a_header_outlasts_rotation_and_truncation(self):
        self.write("in.csv", "w,v\nfirst,1\n")
        run = self.follow("in.csv")
        self.expect(run, 1)
        self.rename("in.csv", "in.old")
        self.write("in.csv", "second,2\n")
        self.expect(run, 1, 2)
        self.write("in.csv", "a,3\n")
        self.finish(run, 1, 2, 3)

    def test_a_rotated_file_is_still_read(self):
        self.write("in.csv", "k,v\na,1\na,2")
        run = self.follow("in.csv")
        self.expect(run, 1)
        (self.folder / "old").mkdir()
        with open(self.folder / "in.csv", "ab", buffering=0) as writer:
            writer.write(b"2")  # A line is waited for as long as its writer is known to be there.
            self.rename("in.csv", "old/in.csv")
            writer.write(b"\n")
            self.expect(run, 1, 22)
            self.write("in.csv", "v,k\n3,a\n")
            self.expect(run, 1, 22, 3)
            writer.write(b"a,4\n")
        self.finish(run, 1, 22, 3, 4)

    def test_the_last_line_of_a_rotated_or_deleted_file_needs_no_end(self):
        self.write("a.csv", "k,v\na,1\na,2")
        self.write("b.csv", "k,v\na,3\na,4")
        run = self.follow("a.csv", "b.csv")
        self.expect(run, 1, 3)
        self.rename("a.csv", "a.old")
        (self.folder / "b.csv").unlink()
        self.expect(run, 1, 2, 3, 4)
        self.write("b.csv", "k,v\na,5\n")
        self.finish(run, 1, 2, 3, 4, 5)

    def test_rotations_that_nobody_saw(self):
        self.write("in.csv.1", "k,v\na,older\n")
        let_file_clock_tick()
        self.write("in.csv", "k,v\na,1\n")
        run = self.follow("in.csv")
        self.expect(run, 1)
        self.pause(run)
        self.append("in.csv", "a,2\n")
        for count, row in enumerate([3, 4, 5], start=1):
            let_file_clock_tick()
            for number in range(count, 0, -1):
                self.rename(f"in.csv.{number}", f"in.csv.{number + 1}")
            self.rename("in.csv", "in.csv.1")
            self.write("in.csv", f"k,v\na,{row}\n")
        self.write("in.csv.bak", "k,v\na,unrelated\n")
        run.send_signal(signal.SIGCONT)
        self.finish(run, 1, 2, 3, 4, 5)
        self.assertEqual(run.lines(), list("12345"))

    def rotate_unseen(self, names, beside):
        """Rotates in.csv to each name in turn, with `beside` made before the last."""
        self.write("in.csv", "k,v\na,0\n")
        run = self.follow("in.csv")
        self.expect(run, 0)
        self.pause(run)
        for row, name in enumerate(names, start=1):
            let_file_clock_tick()
            for other in beside if name == names[-1] else []:
                self.write(other, beside[other])
            let_file_clock_tick()
            self.rename("in.csv", name.removesuffix(".gz"))
            if name.endswith(".gz"):
                subprocess.run(["gzip", self.folder / name.removesuffix(".gz")], check=True)
            self.write("in.csv", f"k,v\na,{row}\n")
        run.send_signal(signal.SIGCONT)
        return run

    def test_unseen_rotations_to_names_with_words(self):
        beside = {"in.csv.md5": "d41d8  in.csv\n", "other-Mon.csv": "k,v\na,other\n"}
        run = self.rotate_unseen(["in-Sun.csv", "in-Mon.csv", "in.csv.old"], beside)
        self.finish(run, 0, 1, 2, 3)
        self.assertEqual((run.lines(), run.messages()), (list("0123"), ""))

    def test_unseen_rotations_that_were_compressed(self):
        run = self.rotate_unseen(["in.csv.3.gz", "in.csv.2.gz", "in.csv.1"], {})
        self.finish(run, 0, 1, 2, 3)
        self.assertEqual((run.lines(), run.messages()), (list("0123"), ""))

    def test_a_file_that_may_be_another_feeds_is_named_and_not_read(self):
        run = self.rotate_unseen(["a81f.done", "07bc.done"], {"in-us.csv": "k,v\na,other\n"})
        self.finish(run, 0, 2)
        self.assertRegex(run.messages(), r"07bc.done: not read.*\n.*in-us.csv: not read")

    def test_a_file_that_left_the_folder_unseen_is_reported(self):
        (self.folder / "old").mkdir()
        run = self.rotate_unseen(["old/1.csv", "old/2.csv"], {})
        self.finish(run, 0, 2)
        self.assertIn("in.csv: a file of this name was moved away", run.messages())

    def test_rows_that_were_truncated_unread_come_from_the_copy(self):
        self.write("in.csv.9", "k,v\na,older\n")
        self.write("in.csv", "k,v\na,1\na,2")
        run = self.follow("in.csv")
        self.expect(run, 1)
        for more, row, rows in [("2\n", 3, [1, 22, 3]), ("a,4\n", 5, [1, 22, 3, 4, 5])]:
            self.pause(run)
            self.append("in.csv", more)
            shutil.copyfile(self.folder / "in.csv", self.folder / "in.csv.1")
            self.write("in.csv", f"a,{row}\n")
            run.send_signal(signal.SIGCONT)
            self.expect(run, *rows)
        self.finish(run, *rows)
        self.assertIn("in.csv: truncated", run.messages())

    def test_truncation_is_reported_even_if_the_file_has_grown_back(self):
        self.write("in.csv", "k,v\na,1\na,2")
        run = self.follow("in.csv")
        self.expect(run, 1)
        self.pause(run)
        self.write("in.csv", "k,v\nb,3\nb,4\nb,5\n")
        run.send_signal(signal.SIGCONT)
        self.finish(run, 1, 3, 4, 5)
        self.assertRegex(run.messages(), "in.csv: truncated")
        self.assertRegex(run.messages(), '"line": ?3')

    def test_a_file_that_comes_later(self):
        run = self.follow("later/in.csv")
        self.until(run, lambda: "waiting" in run.messages())
        self.write("later/in.csv", "k,v\na,1\n")
        self.finish(run, 1)

    def test_a_link_that_is_pointed_elsewhere(self):
        self.write("days/1.csv", "k,v\na,1\n")
        self.write("days/2.csv", "k,v\na,3\n")
        (self.folder / "today.csv").symlink_to("days/1.csv")
        run = self.follow("today.csv")
        self.expect(run, 1)
        self.append("days/1.csv", "a,2\n")
        self.expect(run, 1, 2)
        (self.folder / "next").symlink_to("days/2.csv")
        self.rename("next", "today.csv")
        self.finish(run, 1, 2, 3)

    def test_a_half_written_character_waits(self):
        data = "k,v\na,甲\na,乙\n".encode("utf-16")
        self.write("in.csv", data[:-3])
        run = self.follow("in.csv", "--encoding", "utf-16")
        self.expect(run, "甲")
        self.append("in.csv", data[-3:])
        self.finish(run, "甲", "乙")

    def test_an_idle_run_sleeps(self):
        def wakings():
            with open(f"/proc/{run.pid}/status", encoding="ascii") as status:
                return [line for line in status if "ctxt_switches" in line]

        def sleeps_through_other_writes():
            before = wakings()
            for _ in range(12):
                self.append("other.csv", "x\n")
                time.sleep(0.1)
            return wakings() == before

        self.write("in.csv", "k,v\na,1\n")
        self.write("other.csv", "")
        run = self.follow("in.csv")
        self.expect(run, 1)
        self.until(run, sleeps_through_other_writes)

    def test_files_are_read_side_by_side_so_that_none_is_late(self):
        for name, step in [("a.csv", 1), ("b.csv", 3)]:
            seconds = range(1700000000, 1700090000, step)
            self.write(
                name, "symbol,time,price\n" + "".join(f"A,{s},{s % 7 + 1}\n" for s in seconds)
            )
        self.append("a.csv", "Z,1700099000,1\n" * 5)
        self.append("b.csv", "Z,1700099000,1\n" * 5)
        finite = self.output("avg", "a.csv", "b.csv", "--bare", "--stock", "A").splitlines()
        run = self.start("avg", "a.csv", "b.csv", "--follow", "--bare", "--stock", "A")
        self.until(run, lambda: len(run.lines()) >= len(finite))
        self.stop(run)
        self.assertTrue(run.lines() == [row + ",closed" for row in finite])


class Folders(Following):
    def test_new_files_and_folders(self):
        self.write("in/k=a/1.csv", "v\n1\n")
        run = self.follow("in", "--where", "k!=c")
        self.expect(run, 1)
        self.write("in/k=c/1.csv", "v\nfiltered\n")
        self.write("in/k=a/_skip.csv", "v\nhidden\n")
        self.write("in/k=b/deep/er/2.csv", "v\n2\n")
        self.write("in/k=a/.draft", "v\n3\n")
        self.rename("in/k=a/.draft", "in/k=a/3.csv")
        self.write("outside/4.csv", "v\n4\n")
        self.rename("outside", "in/k=d")
        self.expect(run, 1, 2, 3, 4)
        self.append("in/k=d/4.csv", "5\n")
        self.finish(run, 1, 2, 3, 4, 5)

    def test_a_rotated_file_that_stays_is_not_read_again(self):
        self.write("in/t.csv", "v\n1\n")
        run = self.follow("in")
        self.expect(run, 1)
        self.rename("in/t.csv", "in/t.csv.1")
        self.append("in/t.csv.1", "2\n")
        self.write("in/t.csv", "v\n3\n")
        self.expect(run, 1, 2, 3)
        subprocess.run(["gzip", self.folder / "in/t.csv.1"], check=True)
        self.until(run, lambda: "compressed copy" in run.messages())
        self.append("in/t.csv", "4\n")
        self.finish(run, 1, 2, 3, 4)

    def test_a_copy_made_before_a_truncation_is_not_read_again(self):
        self.write("in/t.csv", "k,v\na,0\n")
        run = self.follow("in")
        self.expect(run, 0)
        shutil.copyfile(self.folder / "in/t.csv", self.folder / "in/t.csv.1")
        self.until(run, lambda: "only repeats" in run.messages())
        self.append("in/t.csv", "a,1\n")
        self.expect(run, 0, 1)
        self.write("in/t.csv", "a,2\n")
        self.expect(run, 0, 1, 2)
        for row, copy in [(3, "in/t.csv.2"), (5, "in/t-0301.csv.gz"), (7, "in/t.csv.2")]:
            self.pause(run)
            self.append("in/t.csv", f"a,{row}\n")
            text = self.read("in/t.csv").encode()
            self.write(copy, gzip.compress(text) if copy.endswith(".gz") else text)
            self.write("in/t.csv", f"a,{row + 1}\n")
            run.send_signal(signal.SIGCONT)
            self.expect(run, *range(row + 2))
        self.finish(run, *range(9))

    def test_a_new_file_that_only_starts_like_another_is_read(self):
        self.write("in/t.csv", "k,v\na,1\n")
        run = self.follow("in")
        self.expect(run, 1)
        self.write("in/t-2.csv", "k,v\na,1\n")
        self.until(run, lambda: "only repeats" in run.messages())
        self.append("in/t-2.csv", "a,2\n")
        self.finish(run, 1, 1, 2)

    def test_compressed_files_are_read_as_they_arrive(self):
        self.write("in/first.csv", "v\n0\n")
        run = self.follow("in")
        rows = [0]
        self.expect(run, *rows)  # From now on it sees that a file's writer is still there.
        for extension, pack in PACKERS.items():
            more = [f"{extension}{n}" for n in range(2000)]
            packed = pack("\n".join(["v", *more]).encode())
            with open(self.folder / f"in/t.csv.{extension}", "wb", buffering=0) as writer:
                writer.write(packed[: len(packed) // 2])
                self.until(run, lambda name=extension: f"{name}: not complete" in run.messages())
                writer.write(packed[len(packed) // 2 :])
            rows += more
            self.expect(run, *rows)
        self.write("in/two.zip", zipped({"a.csv": "v\n1\n", "b.json": '{"v":2}'}))
        self.finish(run, *rows, 1, 2)

    def test_a_gzip_file_that_is_added_to(self):
        self.write("in/t.csv.gz", gzip.compress(b"k,v\na,1\n"))
        run = self.follow("in")
        self.expect(run, 1)
        self.append("in/t.csv.gz", gzip.compress(b"a,2\n"))
        self.finish(run, 1, 2)

    def test_a_damaged_compressed_file_stops_the_run(self):
        self.write("in/t.csv.gz", gzip.compress(b"v\n1\n")[:-3])
        os.utime(self.folder / "in/t.csv.gz", (1, 1))
        self.refuses(1, ["in/t.csv.gz", "cut short"], "cat", "in", "--follow")

    def test_changes_are_polled_for_when_the_kernel_has_no_watches_left(self):
        self.write("in/a.csv", "v\n1\n")
        self.write("b.csv", "v\n2\n")
        run = self.follow("in", "b.csv", env=environment(call="watch", how="onward"))
        self.expect(run, 1, 2)
        for name, row in [("in/a.csv", 3), ("b.csv", 4)]:
            self.rename(name, f"{name}.1")
            self.append(f"{name}.1", f"{row}\n")
            self.write(name, f"v\n{row + 2}\n")
        self.finish(run, 1, 2, 3, 4, 5, 6)
        self.assertEqual(run.messages().count("max_user_watches"), 1)

    def test_more_files_than_descriptors(self):
        for number in range(300):
            self.write(f"in/{number}.csv", f"v\n{number}\n".encode("utf-16"))
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))  # noqa: E731
        run = self.follow("in", "--encoding", "utf-16", preexec_fn=limit)
        self.expect(run, *range(300))
        for number in range(300):
            self.rename(f"in/{number}.csv", f"in/{number}.old")
            self.append(f"in/{number}.old", f"{number + 300}\n".encode("utf-16le"))
        self.finish(run, *range(600))


class Pipes(Following):
    def test_a_pipe_gives_rows_at_once_and_ends_with_its_writer(self):
        run = self.follow(stdin=subprocess.PIPE, bufsize=0)
        run.stdin.write(b"k,v\na,1\na,2")
        self.expect(run, 1)
        run.stdin.close()
        self.assertEqual((run.wait(), run.lines()), (0, ["1", "2"]))

    def test_a_quiet_run_ends_when_its_reader_goes(self):
        self.write("in.csv", "k,v\na,1\n")
        run = self.follow("in.csv", stdout=subprocess.PIPE)
        self.assertEqual(run.stdout.readline(), b"1\n")
        run.stdout.close()
        self.until(run, lambda: run.poll() is not None)
        self.assertEqual((run.returncode, run.messages()), (0, ""))

    def test_a_silent_pipe_holds_up_neither_a_file_nor_another_pipe(self):
        os.mkfifo(self.folder / "fifo")
        self.write("in.csv", "k,v\na,1\n")
        run = self.follow("-", "fifo", "in.csv", stdin=subprocess.PIPE, bufsize=0)
        self.expect(run, 1)
        self.append("fifo", "k,v\na,2\n")
        self.expect(run, 1, 2)
        run.stdin.write(b"k,v\na,3\n")
        self.append("in.csv", "a,4\n")
        self.finish(run, 1, 2, 3, 4)

    def test_a_run_that_waits_on_a_compressed_pipe_can_be_stopped(self):
        for pack in PACKERS.values():
            run = self.follow(stdin=subprocess.PIPE, bufsize=0)
            run.stdin.write(pack(b"v\n1\n")[:11])
            time.sleep(0.1)
            self.stop(run)

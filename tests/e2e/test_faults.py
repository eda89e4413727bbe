"""Each read, write, sync and rename of a run is made to fail in turn."""

import gzip
import itertools
import os
import shutil
import subprocess
import zlib

from tests.e2e.test_files import PACKERS
from tests.faults import environment
from tests.running import RunningCase
from tests.support import TICKPIPE

CAUSES = "No space left|Input/output error"
WAYS = [(call, "once") for call in ["read", "write", "sync", "rename"]]
FULL_DISK = ("write", "onward")


def ticks(count):
    rows = (f"{'AB'[n % 2]},{1700000000 + n * 7919 % count},{n % 97 + 1}\n" for n in range(count))
    return "symbol,time,price\n" + "".join(rows)


class Faults(RunningCase):
    def setUp(self):
        super().setUp()
        self.write("in.csv", ticks(16000))

    def outputs(self):
        """All under out/, by folder; the names of partition files are left out, as they vary."""
        found = []
        for path in (self.folder / "out").rglob("*"):
            name = path.with_name("part") if path.name.startswith("part-") else path
            found.append((str(name), zlib.crc32(path.read_bytes()) if path.is_file() else 0))
        return sorted(found)

    def lay_out(self, files):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        shutil.rmtree(self.folder / "state", ignore_errors=True)
        (self.folder / "out/tmp").mkdir(parents=True)
        for name, content in files.items():
            self.write(f"out/{name}", content)

    def failures(self, args, files, ways=WAYS, **settings):
        """Yields each run that met a fault, starting each from `files` under out/."""
        mark = self.folder / "struck"
        struck = 0
        for call, how in ways:
            for at in itertools.count(1):
                self.lay_out(files)
                mark.unlink(missing_ok=True)
                faults = environment(call=call, at=at, how=how, mark=mark, **settings)
                done = self.call(*args, env=faults | {"TMPDIR": str(self.folder / "out/tmp")})
                if not mark.exists():
                    self.assertEqual(done.returncode, 0, done.stderr)
                    break
                struck += 1
                done.fault = f"{call} {at} {how}: {done.stderr}"
                yield done
        self.assertGreater(struck, 2)

    def check_all_or_nothing(self, *args, files=None, ways=WAYS):
        files = files or {}
        self.lay_out(files)
        before = self.outputs()
        self.output(*args)
        after = self.outputs()
        for done in self.failures(args, files, ways):
            if done.returncode == 0:
                self.assertRegex(done.fault, "^(read|rename)", "a lost write went unreported")
                self.assertEqual(self.outputs(), after, done.fault)
                continue
            self.assertEqual(done.returncode, 1, done.fault)
            self.assertRegex(done.stderr, CAUSES, done.fault)
            # A sync that follows the rename can only report that the new data may not last.
            allowed = [before, after] if done.fault.startswith("sync") else [before]
            self.assertIn(self.outputs(), allowed, done.fault)

    def test_replacing_a_file(self):
        self.check_all_or_nothing("cat", "in.csv", "-o", "out/a.csv", files={"a.csv": "old\n"})

    def test_adding_to_a_file(self):
        files = {"a.csv": ticks(3)}
        self.check_all_or_nothing(
            "cat", "in.csv", "-o", "out/a.csv", "--append", files=files, ways=[*WAYS, FULL_DISK]
        )

    def test_a_kill_adds_all_rows_to_a_file_or_none(self):
        old, found = ticks(3), set()
        args = ["cat", "in.csv", "-o", "out/a.csv", "--append"]
        for done in self.failures(args, {"a.csv": old}, [("write", "kill")]):
            self.assertEqual(done.returncode, -9, done.fault)
            found.add(self.read("out/a.csv"))
        self.assertTrue(found == {old, old + self.read("in.csv").partition("\n")[2]})

    def test_swapping_partitions(self):
        files = {f"lake/symbol={key}/part-0.csv": "time,price\n1,2\n" for key in "AC"}
        args = ["cat", "in.csv", "-o", "out/lake/", "--partition-by", "symbol", "--overwrite"]
        self.check_all_or_nothing(*args, files=files)

    def test_sorting_through_temporary_files(self):
        self.write("in.csv", ticks(40000))
        self.check_all_or_nothing("tiers", "in.csv", "--memory", "1M", "-o", "out/a.csv")

    def test_reading_compressed_files(self):
        for extension, pack in PACKERS.items():
            name = self.write(f"in.csv.{extension}", pack(ticks(300).encode()))
            self.check_all_or_nothing("avg", name, "-o", "out/a.csv", ways=WAYS[:1])

    def test_a_checkpointed_run_goes_on_after_any_fault_or_kill(self):
        self.write("in.csv", ticks(40) + "bad\n")
        ways = [*WAYS, FULL_DISK, ("write", "kill"), ("sync", "kill"), ("rename", "kill")]
        for output in [["out/a.csv"], ["out/lake/", "--partition-by", "symbol"]]:
            args = ["cat", "in.csv", "-o", *output, "--checkpoint", "state"]
            args += ["--rejects", "out/bad.jsonl"]
            self.lay_out({})
            self.output(*args)
            after = self.outputs()
            for done in self.failures(args, {}, ways):
                if done.returncode != -9 and not done.fault.startswith("read"):
                    self.assertEqual(done.returncode, 1, done.fault)
                    self.assertRegex(done.stderr, CAUSES, done.fault)
                again = self.call(*args)
                self.assertEqual(again.returncode, 0, done.fault + again.stderr)
                self.assertEqual(self.outputs(), after, done.fault)
                self.assertEqual(os.listdir(self.folder / "state"), ["state"], done.fault)

    def test_a_live_run_leaves_whole_lines_on_a_full_disk(self):
        args = ["cat", "in.csv", "--speed", "max", "-o", "out/a.csv"]
        for done in self.failures(args, {}, [("write", "once"), FULL_DISK]):
            self.assertRegex(done.stderr, CAUSES, done.fault)
            for path in (self.folder / "out").glob("a.csv"):
                self.assertIn(path.read_text()[-1:], ["", "\n"], done.fault)


class Ends(RunningCase):
    def test_a_closed_pipe_ends_the_run_quietly(self):
        # More than the pipe holds: only a write can find it closed.
        self.write("in.csv", ticks(200000))
        for live in [[], ["--follow"]]:
            run = self.start("cat", "in.csv", *live, stdout=subprocess.PIPE)
            run.stdout.readline()
            run.stdout.close()
            self.assertIn(run.wait(120), [0, -13])
            self.assertEqual(run.messages(), "")

    def test_an_endless_compressed_record_is_refused_in_little_memory(self):
        for head in [b"a,b\n1,", b'a,b\n1,"', b'{"a":"', b"x"]:
            # 64 GiB of text: a run that read it all would meet the test's time limit.
            self.write("in.gz", gzip.compress(head) + gzip.compress(b"x" * (16 << 20)) * 4096)
            with subprocess.Popen(
                [TICKPIPE, "cat", "in.gz", "--threads", "2"],
                cwd=self.folder,
                env=os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            ) as run:
                errors = run.stderr.read().decode()
                _, status, usage = os.wait4(run.pid, 0)
            self.assertEqual(os.waitstatus_to_exitcode(status), 1, errors)
            self.assertIn("16 MiB", errors)
            self.assertLess(usage.ru_maxrss, 256 << 10)

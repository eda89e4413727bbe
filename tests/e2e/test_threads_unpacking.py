"""Compressed files are unpacked before their turn, which must not show."""

import gzip
import io
import lzma
import resource
import subprocess
import zipfile

from tests.support import TICKPIPE, Case

HEADER = "symbol,time,price\n"
CHUNK_BYTES = 256 << 10
# No room for a chunk, room for a few, and room for all.
WAYS = [(1, "256M"), (2, "2M"), (2, "12M"), (5, "12M"), (2, "256M"), (5, "256M")]


def rows(file, count):
    return "".join(f"F{file:03},{1709285400 + n},{n % 97 + 1:03}\n" for n in range(count))


def zipped(*texts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.csv", text)
    return packed.getvalue()


def gzipped(text, encoding="utf-8"):
    return gzip.compress(text.encode(encoding), 1)


class UnpackingAhead(Case):
    def runs(self, *args):
        return [self.call(*args, "--threads", n, "--memory", memory) for n, memory in WAYS]

    def test_files_of_every_kind_and_size_come_in_order(self):
        bodies = [rows(n, count) for n, count in enumerate([9, 70_000, 0, 30_000, 5, 20_000, 40])]
        whole_chunks = rows(7, 26_000) + "F007,1709285400,"
        bodies.append(whole_chunks.ljust(2 * CHUNK_BYTES - len(HEADER) - 1, "7") + "\n")
        texts = [HEADER + body for body in bodies]
        self.write("in/0.csv.gz", gzipped(texts[0]))
        self.write("in/1.csv.gz", gzipped(texts[1]))
        self.write("in/2.csv.gz", gzipped(""))
        self.write("in/3.zip", zipped(texts[3], texts[4]))
        self.write("in/5.csv.xz", lzma.compress(texts[5].encode(), preset=0))
        self.write("in/6.csv", texts[6])
        self.write("in/7.csv.gz", gzipped(texts[7]))
        wanted = HEADER + "".join(bodies) + bodies[1] * 2
        for done in self.runs("cat", "in/", "in/1.csv.gz", "in/1.csv.gz"):
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertTrue(done.stdout == wanted, "the rows differ")

    def test_the_encoding_holds_for_each(self):
        for n in range(3):
            self.write(f"in/{n}.csv.gz", gzipped("a,b\n" + f"浦发,{n}\n" * 50_000, "gbk"))
        wanted = "a,b\n" + "".join(f"浦发,{n}\n" * 50_000 for n in range(3))
        for done in self.runs("cat", "in/", "--encoding", "gbk"):
            self.assertTrue(done.stdout == wanted, done.stderr)

    def test_a_damaged_file_fails_in_its_place(self):
        sound = gzipped(HEADER + rows(0, 40_000))
        for name in "013":
            self.write(f"in/{name}.csv.gz", sound)
        for damaged in [sound[:-20], sound[:5], HEADER]:
            self.write("in/2.csv.gz", damaged)
            runs = self.runs("cat", "in/", "--select", "symbol,time")
            found = {(done.returncode, done.stderr, done.stdout) for done in runs}
            self.assertEqual(len(found), 1)
            status, error, output = found.pop()
            self.assertEqual(status, 1)
            self.assertIn("2.csv.gz: the compressed data is damaged", error)
            self.assertGreater(output.count("\n"), 80_000)

    def test_an_earlier_bad_row_comes_before_the_damage(self):
        self.write("in/0.csv.gz", gzipped(HEADER + rows(0, 60_000) + "torn\n"))
        self.write("in/1.csv.gz", gzipped(HEADER + rows(1, 100))[:-9])
        for done in self.runs("avg", "in/"):
            self.assertEqual(done.returncode, 1)
            self.assertIn("0.csv.gz:60002", done.stderr)

    def test_few_files_are_open_at_once(self):
        for n in range(300):
            self.write(f"in/{n:03}.csv.gz", gzipped(HEADER + rows(n, 2)))
        done = subprocess.run(
            [TICKPIPE, "cat", "in/", "--threads", "64"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
        )
        self.assertEqual(done.stdout, HEADER + "".join(rows(n, 2) for n in range(300)), done.stderr)

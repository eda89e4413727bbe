"""Finite input: folders, pipes, compression and encodings."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import os
import random
import resource
import subprocess
import zipfile
import zlib

from tests.running import RunningCase


def table(rows, seed=1):
    choose = random.Random(seed)
    return b"n,v\n" + b"".join(b"%d,x%d\n" % (n, choose.getrandbits(40)) for n in range(rows))


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


STREAMS = {"gz": gzip.compress, "zst": zstd, "xz": lambda data: lzma.compress(data, preset=0)}
PACKERS = STREAMS | {"zip": lambda data: zipped({"in.csv": data})}


class Folders(RunningCase):
    def test_names_are_read_in_order_and_hidden_ones_skipped(self):
        for name in ["b.csv", "a/z.csv", "c/a.csv", "_SUCCESS", ".x.csv", "_tmp/d.csv", "B.csv"]:
            self.write(f"in/{name}", f"name\n{name}\n")
        self.write("in/empty.csv", "")
        self.assertEqual(self.output("cat", "in"), "name\nB.csv\na/z.csv\nb.csv\nc/a.csv\n")

    def test_partition_folders_give_columns(self):
        for number, folder in enumerate(["100%", "__HIVE_DEFAULT_PARTITION__", "a%2Fb", "股"]):
            self.write(f"in/k={folder}/day=7/p.csv", f"v\n{number}\n")
        columns = ["--select", "k,day,v", "--bare"]
        self.assertEqual(self.output("cat", "in", *columns), "100%,7,0\n,7,1\na/b,7,2\n股,7,3\n")
        self.assertEqual(self.output("cat", "in/k=a%2Fb", *columns), "a/b,7,2\n")
        self.assertEqual(self.output("cat", "in/k=a%2Fb/day=7/p.csv", *columns), "a/b,7,2\n")

    def test_a_filtered_folder_is_never_opened(self):
        self.write("in/k=1/p.csv", "v\n1\n")
        (self.folder / "in/k=2").mkdir()
        (self.folder / "in/k=2/p.csv").symlink_to("nowhere")
        self.assertEqual(self.output("cat", "in", "--where", "k=1", "--select", "v"), "v\n1\n")
        self.refuses(1, ["in/k=2/p.csv"], "cat", "in")

    def test_a_loop_of_links_is_refused(self):
        self.write("in/a.csv", "v\n1\n")
        (self.folder / "in/again").symlink_to(".")
        self.refuses(1, ["in/again", "leads back"], "cat", "in")

    def test_file_is_the_name_less_its_format_extensions(self):
        self.write("in/600000.SH.CSV.gz", gzip.compress(b"v\n1\n"))
        self.write("in/BRK.B", "v\n2\n")
        self.write("in/c.tsv.gz", gzip.compress(b"v\n3,4\n"))
        found = self.output("cat", "in", "--select", "_file,v", "--bare")
        self.assertEqual(found, '600000.SH,1\nBRK.B,2\nc,"3,4"\n')

    def test_many_files_need_few_descriptors(self):
        large = table(30000)
        for number in range(300):
            self.write(f"in/{number:03}.csv", large if number % 10 == 0 else "n,v\n1,x\n")
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))  # noqa: E731
        run = self.start("cat", "in", "--bare", "--threads", "3", preexec_fn=limit)
        self.assertEqual(run.wait(), 0, run.messages())
        self.assertEqual(len(run.lines()), 30 * 30000 + 270)

    def test_a_missing_file_is_named_as_text(self):
        self.refuses(1, ["no\\x1B[2J.csv", "No such file"], "cat", "no\x1b[2J.csv")

    def test_the_output_is_no_input(self):
        self.write("in/a.csv", "v\n1\n")
        (self.folder / "link").symlink_to("in")
        os.link(self.folder / "in/a.csv", self.folder / "same.csv")
        self.refuses(2, ["inside the input folder"], "cat", "in", "-o", "link/new/b.csv")
        self.refuses(2, ["also an input"], "cat", "in/a.csv", "-o", "same.csv")
        self.assertEqual(self.read("in/a.csv"), "v\n1\n")

    def test_a_run_does_not_read_what_it_prints(self):
        self.write("in/a.csv", "v\n1\n")
        self.write("in/log", "v\nearlier\n")
        with open(self.folder / "in/log", "ab") as log:
            run = self.start("cat", "in", stderr=log)
            self.assertEqual((run.wait(), run.lines()), (0, ["v", "1"]))
            self.assertEqual(self.start("cat", "in", stdout=log).wait(), 2)


class Pipes(RunningCase):
    def test_sizes_around_a_chunk(self):
        for size in [(256 << 10) - 1, 256 << 10, (256 << 10) + 1, 512 << 10]:
            data = table(9000)
            data += b"0," + b"y" * (size - len(data) - 2)
            for how in [{"stdin": data}, {}]:
                path = "-" if how else self.write("in.csv", data)
                self.assertTrue(self.output("cat", path, **how) == data.decode() + "\n", size)

    def test_stdin_is_read_from_where_it_stands(self):
        self.write("in.csv", b"skip,this,line\n" + table(40000))
        with open(self.folder / "in.csv", "rb", buffering=0) as stdin:
            stdin.seek(15)
            run = self.start("cat", stdin=stdin)
        self.assertEqual(run.wait(), 0, run.messages())
        self.assertTrue(run.lines() == table(40000).decode().splitlines())

    def test_no_hint_names_an_option_that_would_be_refused(self):
        latest = self.start("cat", "--latest", stdin=subprocess.PIPE)
        for _ in range(2):
            plain = self.start("cat", stdin=subprocess.PIPE)
            self.until(plain, lambda plain=plain: "--follow" in plain.messages())
        self.assertEqual(latest.messages(), "")

    def test_a_silent_pipe_gets_one_hint(self):
        os.mkfifo(self.folder / "fifo")
        run = self.start("cat", "fifo")
        self.until(run, lambda: "--follow" in run.messages())
        self.append("fifo", "v\n1\n")
        self.assertEqual(run.wait(), 0)
        self.assertEqual((run.lines(), run.messages().count("--follow")), (["v", "1"], 1))


class Compression(RunningCase):
    def test_files_and_pipes(self):
        data = table(50000)
        for extension, pack in PACKERS.items():
            with self.subTest(extension):
                packed = pack(data)
                name = self.write(f"in.csv.{extension}", packed)
                for args in [[name], [name, "--threads", "1"], ["-"], ["-", "--follow"]]:
                    self.assertTrue(self.output("cat", *args, stdin=packed) == data.decode(), args)
                self.assertEqual(self.output("cat", stdin=pack(b"")), "")

    def test_concatenated_streams(self):
        for extension, pack in STREAMS.items():
            packed = pack(b"v\n1\n2") + pack(b"") + pack(b"3\n4\n")
            self.assertEqual(self.output("cat", stdin=packed), "v\n1\n23\n4\n", extension)

    def test_gzip_headers_that_straddle_reads(self):
        def member(data):
            head = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x03\x00abc" + b"name\0comment\0"
            return head + zlib.crc32(head).to_bytes(4, "little")[:2] + gzip.compress(data)[10:]

        rows = [b"%d\n" % n for n in range(60000)]
        packed = b"".join(map(member, [b"v\n", *rows])) + bytes(100)
        self.assertTrue(self.output("cat", "--bare", stdin=packed) == b"".join(rows).decode())

    def test_a_cut_or_damaged_file_stops_the_run(self):
        choose = random.Random(2)
        data = table(30000)
        for extension, pack in PACKERS.items():
            packed = pack(data)
            size = len(packed)
            spoilt = [
                packed[:end] for end in [0, 3, 12, choose.randrange(size), size - 5, size - 1]
            ]
            checksum = size - 6 if extension != "zip" else packed.index(b"PK\1\2") - 1
            for at in [1, size // 2, checksum]:
                spoilt.append(packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :])
            if extension in STREAMS:
                spoilt += [packed + packed[:40], packed + b"trailing text\n"]
            else:
                spoilt.append(packed.replace(b"PK\1\2", b"PK\1\3"))
            for number, bad in enumerate(spoilt):
                with self.subTest(extension=extension, number=number):
                    name = self.write(f"in.csv.{extension}", bad)
                    args = ["cat", name, "--rejects", "bad.jsonl", "-o", "out.csv"]
                    self.refuses(1, [name, "damaged or cut short"], *args)
                    self.assertFalse((self.folder / "out.csv").exists())

    def test_a_cut_pipe_stops_the_run(self):
        for pack in PACKERS.values():
            for live in [[], ["--follow"]]:
                self.refuses(1, ["stdin", "cut short"], "cat", *live, stdin=pack(table(99))[:-30])

    def test_a_zip_is_checked_wherever_it_keeps_its_checksums(self):
        class Pipe(io.BytesIO):
            def seek(self, *_):
                raise OSError

        for stream, zip64, name in itertools.product(
            (io.BytesIO, Pipe), (False, True), ("a.csv", "long/" * 500 + "a.csv")
        ):
            with self.subTest(stream=stream, zip64=zip64, name_size=len(name)):
                packed = stream()
                with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
                    for rows in range(1, 20):
                        with archive.open(f"{rows}{name}", "w", force_zip64=zip64) as member:
                            member.write(b"v\n" + b"%d\n" % rows * rows**4)
                self.write("in.zip", packed.getvalue())
                wanted = "".join(f"{rows}\n" * rows**4 for rows in range(1, 20))
                self.assertTrue(self.output("cat", "in.zip", "--bare") == wanted)
                crc = archive.infolist()[-1].CRC.to_bytes(4, "little")
                self.write("in.zip", packed.getvalue().replace(crc, b"oops"))
                self.refuses(1, ["damaged"], "cat", "in.zip", "-o", "out.csv")

    def test_each_member_of_a_zip_is_an_input(self):
        members = {
            "d/": "",
            "d/甲.csv": "v,w\n1,2\n",
            "__MACOSX/d/._甲.csv": b"\0\5\xff",
            "d/.DS_Store": b"\0\xff",
            "b.json.gz": gzip.compress(b'{"w":4,"v":3}'),
        }
        self.write("in.zip", zipped(members))
        self.assertEqual(
            self.output("cat", "in.zip", "--select", "_file,v"), "_file,v\n甲,1\nb,3\n"
        )
        self.write("in.zip", zipped({"a.csv": "v,w\n1,2\n3\n"}, zipfile.ZIP_STORED))
        self.refuses(1, ["in.zip/a.csv:3"], "cat", "in.zip")

    def test_only_a_zip_of_one_member_is_keyed_by_its_name(self):
        ticks = "time,price\n2024-03-01T09:30:00,1\n"
        self.write("one.zip", zipped({"ABC.csv": ticks}))
        self.assertIn("\nABC,", self.output("avg", "one.zip"))
        self.write("two.zip", zipped({"ABC.csv": ticks, "DEF.csv": ticks}))
        self.assertIn("--key _file", self.call("avg", "two.zip").stderr)

    def test_other_archives_are_refused_by_name(self):
        self.write("in.tar.gz", gzip.compress(bytes(1024)))
        self.refuses(1, ["tar"], "cat", "in.tar.gz")
        self.refuses(1, ["bzip2"], "cat", stdin=bz2.compress(b"v\n1\n"))
        self.refuses(1, ["Parquet"], "cat", stdin=b"PAR1\x15\x04\x15\x00")
        self.write("in.xlsx", zipped({"[Content_Types].xml": "<Types/>\n"}))
        self.refuses(1, ["in.xlsx", "Excel", "CSV"], "cat", "in.xlsx")
        self.refuses(1, ["another archive"], "cat", stdin=gzip.compress(zipped({"a.csv": "v\n"})))


class Encodings(RunningCase):
    def test_characters_cut_by_chunks(self):
        text = "名称,v\n" + "".join(f"浦发𠀀{n},股\n" for n in range(40000))
        for encoding in ["gb18030", "utf-16", "utf-16be"]:
            data = text.encode(encoding)
            for args in [[self.write("in.csv", data)], ["-"], ["-", "--follow"]]:
                found = self.output("cat", *args, "--encoding", encoding, stdin=gzip.compress(data))
                self.assertTrue(found == text, (encoding, args))

    def test_invalid_bytes_make_a_bad_row(self):
        samples = {
            "gbk": b"k,v\na,1\nb,\x81 \nc,3\n",
            "utf-16le": "k,v\na,1\nb,\ud800x\nc,3\n".encode("utf-16le", "surrogatepass"),
        }
        for encoding, data in samples.items():
            args = ["cat", self.write("in.csv", data), "--encoding", encoding]
            self.refuses(1, ["in.csv:3", encoding], *args)
            self.assertEqual(self.output(*args, "--rejects", "bad.jsonl"), "k,v\na,1\nc,3\n")
            self.assertEqual(json.loads(self.read("bad.jsonl"))["line"], 3)

    def test_a_cut_last_character_is_an_error(self):
        self.refuses(1, ["stdin:2"], "cat", "--encoding", "gbk", stdin=b"k,v\na,\xc6")

    def test_long_text_is_converted_alike_by_every_kernel(self):
        choose = random.Random(3)
        hanzi = "".join(map(chr, range(0x4E00, 0x9FA6, 7)))
        alphabets = {"gbk": hanzi, "gb18030": hanzi + "😀ß" * 99, "cp1252": "é€ß", "cp932": "ｱ表株"}
        for encoding, letters in alphabets.items():
            words = [
                "x" * choose.randrange(1, 70) + "".join(choose.choices(letters, k=n % 40))
                for n in range(4000)
            ]
            rows = [word.encode(encoding) for word in words]
            self.write("in.csv", b"\n".join([b"v", *rows[:2000], b"x\x81", *rows[2000:]]))
            for kernel in ("portable", "avx2", "avx512"):
                with self.subTest(encoding=encoding, kernel=kernel):
                    args = ["in.csv", "--encoding", encoding, "--rejects", "bad.jsonl", "--bare"]
                    got = self.output("cat", *args, env={"TICKPIPE_KERNEL": kernel})
                    self.assertTrue(got.split() == words)
                    self.assertIn('"line":2002,', self.read("bad.jsonl"))

    def test_an_unknown_encoding_is_refused(self):
        for name in ["klingon", "gbk//IGNORE"]:
            self.refuses(2, ["--encoding", name], "cat", "--encoding", name)

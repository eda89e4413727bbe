"""The framers and the number reader against Python's csv, json and decimal, on seeded input that
spans several chunks, for every kernel."""

import collections
import csv
import io
import itertools
import json
import random
from decimal import ROUND_HALF_EVEN, Decimal, localcontext

from tests.support import Case

RUNS = [("portable", 1), ("avx2", 3), ("avx512", 2)]
PIECES = ["a", "bc", "7", " ", ",", '"', "\n", "\r\n", "é", "股", "😀", "\\", "}", "]", "{", "\t"]


def some_text(rng, pieces=PIECES):
    return "".join(rng.choices(pieces, k=rng.choice([0, 1, 2, 5, 40])))


def some_value(rng, depth):
    kind = rng.randrange(8 if depth < 3 else 6)
    if kind < 3:
        return some_text(rng)
    if kind < 6:
        return rng.choice([None, True, False, 0, -3, 10**40, 0.5, 1e-9, rng.randrange(10**9)])
    if kind == 6:
        return [some_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return some_record(rng, depth + 1)


def some_record(rng, depth=0):
    names = ["a", "b", "c", 'q"', "长", "long" * 20]
    if rng.random() < 0.3:
        rng.shuffle(names)
    return {name: some_value(rng, depth) for name in names if rng.random() < 0.6 - 0.15 * depth}


def flatten(record, prefix=""):
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, None if value == "" else value


def some_number(rng):
    def digits(most):
        return "".join(rng.choices("0123456789500", k=rng.randint(1, most)))

    text = rng.choice(["", "", "", "-", "+"]) + digits(rng.choice([3, 3, 12]))
    if rng.random() < 0.8:
        text += "." + digits(rng.choice([2, 4, 8, 13, 18, 30]))
    return text + (f"e{rng.randint(-15, 2)}" if rng.random() < 0.1 else "")


class Properties(Case):
    def each_run(self, *args):
        for kernel, threads in RUNS:
            yield self.output(*args, "--threads", threads, env={"TICKPIPE_KERNEL": kernel})

    def assert_rows(self, got, wanted):
        for number, (row, wanted_row) in enumerate(zip(got, wanted, strict=True)):
            self.assertEqual(row, wanted_row, f"row {number}")

    def test_csv_reads_as_python_wrote_it(self):
        for seed, quoting in enumerate([csv.QUOTE_MINIMAL, csv.QUOTE_ALL] * 2):
            rng = random.Random(seed)
            pieces = PIECES if seed < 2 else [p for p in PIECES if "\n" not in p]
            rows = [[f"r{n}", some_text(rng, pieces), some_text(rng, pieces)] for n in range(15000)]
            text = io.StringIO()
            csv.writer(text, quoting=quoting).writerows([["id", "x", "y"], *rows])
            bad_line = text.getvalue().count("\n") + 1
            self.write("in.csv", text.getvalue() + "short\n")
            for got in self.each_run("cat", "in.csv", "--to", "jsonl", "--rejects", "bad.jsonl"):
                read = [[v or "" for v in json.loads(r).values()] for r in got.split("\n")[:-1]]
                self.assert_rows(read, rows)
                self.assertEqual(json.loads(self.read("bad.jsonl"))["line"], bad_line)

    def test_cells_are_found_however_thickly_the_separators_stand(self):
        rng = random.Random(3)
        rows = []
        for _ in range(300):
            sizes = rng.choice([[0], [0, 1], [1, 2], [3], [2, 7], [0, 0, 0, 40], [31], [200]])
            for _ in range(rng.choice([1, 5, 40])):
                rows.append(["r", *(str(n % 10) * rng.choice(sizes) for n in range(39))])
        names = [f"c{n}" for n in range(40)]
        self.write("in.csv", "".join(",".join(row) + "\n" for row in [names, *rows]))
        for got in self.each_run("cat", "in.csv", "--bare", "--select", ",".join(names[::-1])):
            self.assert_rows([line.split(",")[::-1] for line in got.splitlines()], rows)

    def test_rare_oddities_are_seen_wherever_they_fall(self):
        oddities = [
            (" A,2024-03-01,1\n", 1, 0),
            ("A ,2024-03-01,1\r\n", 1, 0),
            ("A\u3000,2024-03-01,1\n", 1, 0),
            ('"A",2024-03-01,"1"\n', 1, 0),
            ("A,2024-03-01,1,2\nA,2024-03-01\n", 0, 2),  # As many cells as two good rows.
            ("\n,,\nSYMBOL,time,price\n", 0, 0),
            ("A,2024-03-01,.\nA,2024-03-01,2.\n", 2, 1),
        ]
        names, total, good, bad = [], 0, 0, 0
        for shift in range(64):
            for text, price, rejected in oddities:
                # The last price's zeros move the oddity over the end of the first KiB.
                before = "A,2024-03-01,1\n" * 64 + f"A,2024-03-01,{'0' * shift}1\n"
                after = "A,2024-03-01,1\n" * 80
                names.append(f"in/{len(names)}.csv")
                self.write(names[-1], "symbol,time,price\n" + before + text + after)
                total, good, bad = total + 145 + price, good + 145 + (price > 0), bad + rejected
        mean = (Decimal(total) / good).quantize(Decimal("1e-12")).normalize()
        for got in self.each_run("avg", "in", "--bare", "--rejects", "bad.jsonl"):
            self.assertEqual(got.split(",")[3:], [str(mean), f"{good}\n"])
            self.assertEqual(len(self.read("bad.jsonl").splitlines()), bad)

    def test_one_stamp_among_many_alike_is_seen(self):
        rng = random.Random(4)
        usual = "20240301,09:30:00.123456789"
        others = {
            "20240302,09:30:00.123456789": "2024-03-02T09:30:00",
            "20240301,09:30:01.123456789": "2024-03-01T09:30:01",
            "20240301,09:30:00": "2024-03-01T09:30:00",
            "2024-03-03,09:30:00.123456789": "2024-03-03T09:30:00",
            "20240301,09:30:00.12345678x": None,
            "20240301,09:30:00.123456789x": None,
            "202403011,09:30:00.123456789": None,
            "20240301,": None,
        }
        stamps = []
        for other in [*others] * 6:
            stamps += [usual] * rng.randrange(600, 1500) + [other] * rng.choice([1, 1, 1100])
        starts = others | {usual: "2024-03-01T09:30:00"}
        wanted = collections.Counter(starts[stamp] for stamp in stamps)
        bad = wanted.pop(None)
        self.write("in.csv", "date,time,symbol,price\n" + "".join(f"{s},A,1\n" for s in stamps))
        for got in self.each_run("avg", "in.csv", "--window", "1s", "--bare", "--rejects", "bad"):
            self.assertEqual({row[1]: int(row[4]) for row in csv.reader(got.split())}, wanted)
            self.assertEqual(len(self.read("bad").splitlines()), bad)

    def test_quotes_give_their_middle_and_their_extremes(self):
        rng = random.Random(5)
        usual, rare = ["", "0", "1.5", "2", "7.25", "4000000"], ["-3", "5000000", "9" * 14, "NaN"]
        rows, wanted = [], []
        for n in range(4000):
            sides = [rng.choice(rare if rng.random() < 0.02 else usual) for _ in range(2)]
            rows.append(f"K{n:04},2024-03-01,{sides[0]},{sides[1]}\n")
            if prices := [Decimal(side) for side in sides if side not in ("", "0", "NaN")]:
                wanted.append((sum(prices) / len(prices), max(prices), min(prices)))
        self.write("in.csv", "symbol,time,bid,ask\n" + "".join(rows))
        runs = (self.each_run(command, "in.csv", "--bare") for command in ("avg", "highlow"))
        for means, ranges in zip(*runs, strict=True):
            pairs = zip(csv.reader(means.split()), csv.reader(ranges.split()), strict=True)
            self.assert_rows([tuple(map(Decimal, (a[3], b[2], b[4]))) for a, b in pairs], wanted)

    def test_json_reads_as_python_does(self):
        rng = random.Random(1)
        records = [{"n": n} | some_record(rng) for n in range(5000)]
        shapes = [
            "".join(json.dumps(r, ensure_ascii=r["n"] % 2) + "\n" for r in records),
            json.dumps(records, separators=(",", ":"), ensure_ascii=False),
            json.dumps({"retCode": 1, "data": records, "after": [{"n": 0}]}, indent=1),
            "\n".join(json.dumps({"data": records[n : n + 50]}) for n in range(0, 5000, 50)),
        ]
        wanted = [list(flatten(record)) for record in records]
        for text in shapes:
            self.write("in.json", text)
            for got in self.each_run("cat", "in.json", "--to", "jsonl"):
                self.assert_rows(
                    [list(json.loads(r).items()) for r in got.split("\n")[:-1]], wanted
                )

    def test_json_is_refused_when_python_refuses_it(self):
        rng = random.Random(2)
        lines, valid = ['{"n":-1}'], []
        for n in range(6000):
            value = json.dumps(some_value(rng, 1))
            at = rng.randrange(len(value))
            value = value[:at] + rng.choice([*'"\\,:.e-0{}[]x\t', ""]) + value[at + n % 2 :]
            lines.append(f'{{"n":{n},"v":{value},"end":0}}')
            try:
                json.loads(lines[-1])
                valid.append(str(n))
            except ValueError:
                # Text after a whole record is a bad row of its own, which leaves the record good.
                try:
                    json.JSONDecoder().raw_decode(lines[-1])
                    lines.pop()
                except ValueError:
                    pass
        self.write("in.jsonl", "\n".join(lines))
        for got in self.each_run("cat", "in.jsonl", "--select", "n", "--rejects", "bad.jsonl"):
            self.assert_rows(got.split()[2:], valid)

    def test_one_changed_byte_among_like_records_is_read_as_python_does(self):
        good = r'{"sy":"a\n\u00e9","n":-10.5,"z":0,"up":true,"in":{"x":null,"l":[1e-05,"b"]}}'
        lines, records = [], []
        for at, byte, width in itertools.product(range(1, len(good)), range(9, 127), (0, 1)):
            line = good[:at] + chr(byte) + good[at + width :]
            try:
                record, end = json.JSONDecoder(parse_float=str, parse_int=str).raw_decode(line)
            except ValueError:
                record, end = None, len(line)
            if end == len(line) and "\n" not in line:
                # So many in front that it is met singly, or at any place among several.
                padding = [good] * (len(records) % 7)
                lines += [*padding, line]
                records.append((len(lines), record))
        self.write("in.jsonl", "\n".join(lines))
        refused = [line for line, record in records if record is None]
        for got in self.each_run("cat", "in.jsonl", "--select", "n,z", "--rejects", "bad.jsonl"):
            rejects = self.read("bad.jsonl").split("\n")[:-1]
            self.assert_rows([json.loads(reject)["line"] for reject in rejects], refused)
            rows = got.split("\n")
            for bad_so_far, (line, record) in zip(
                itertools.accumulate(record is None for _, record in records), records, strict=True
            ):
                if record is not None:
                    wanted = f"{record.get('n', '')},{record.get('z', '')}"
                    self.assertEqual(rows[line - bad_so_far], wanted, lines[line - 1])

    def test_utf8_is_checked_as_python_does(self):
        rng = random.Random(3)
        edges = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5]
        cells = [b"x" * (n % 70) + bytes(rng.choices(edges, k=1 + n % 4)) for n in range(20000)]
        self.write("in.csv", b"n,text\n" + b"".join(b"%d,%s\n" % row for row in enumerate(cells)))
        valid = [str(n) for n, c in enumerate(cells) if c.decode(errors="ignore").encode() == c]
        for got in self.each_run("cat", "in.csv", "--select", "n", "--rejects", "bad.jsonl"):
            self.assert_rows(got.split()[1:], valid)

    def test_numbers_are_rounded_once(self):
        rng = random.Random(4)
        numbers = [some_number(rng) for _ in range(6000)]
        numbers += [repr(rng.random() * 10 ** rng.randint(-3, 14)) for _ in range(2000)]
        numbers += [f"{rng.randrange(10**4)}.{rng.randrange(10**12):012}5" for _ in range(500)]
        numbers = sorted(numbers[:3000], key=len) + numbers[3000:]
        rows = "".join(f"K{n:05},2024-03-01,{text}\n" for n, text in enumerate(numbers))
        self.write("in.csv", "symbol,time,price\n" + rows)
        for scale in (1, 10000, 3):
            with localcontext(prec=100):
                wanted = [
                    (Decimal(text) / scale).quantize(Decimal("1e-12"), ROUND_HALF_EVEN)
                    for text in numbers
                ]
            options = ["--keep-zero", "--bare", "--price-scale", scale]
            for got in self.each_run("avg", "in.csv", *options):
                self.assert_rows([Decimal(row.split(",")[3]) for row in got.split()], wanted)

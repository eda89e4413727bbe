"""Partition folders and the `partitions` command."""

import random
import resource
import shutil
import signal
import subprocess

import duckdb

from tests.sinks_support import SinkCase, csv_of
from tests.support import TICKPIPE

BY_K = ("cat", "-o", "lake/", "--partition-by", "k")
ODD_VALUES = [
    "../x",
    "..",
    "a/b",
    "a=b",
    "50%",
    "%41",
    "a b+c",
    "浦发",
    "'\"",
    "\x1b[2J",
    "007",
    "null",
]


class Writing(SinkCase):
    def test_partition_columns_leave_the_files(self):
        self.output(
            "cat", "-o", "lake/", "--partition-by", "b,A", stdin="A,b,c\n1,2,x\n1,3,y\n1,2,z\n"
        )
        self.assertEqual(
            self.tree("lake"),
            {"b=2/A=1/part-00000.csv": "c\nx\nz\n", "b=3/A=1/part-00000.csv": "c\ny\n"},
        )

    def test_operators_offer_the_date(self):
        ticks = "symbol,time,price\nA,2024-03-01T09:30:00,1\nA,2024-03-04T09:30:00,2\n"
        for operator in ("avg", "highlow", "bars"):
            lake = f"{operator}/"
            self.output(
                operator, "-o", lake, "--partition-by", "date", "--to", "jsonl", stdin=ticks
            )
            self.assertEqual(
                sorted(self.tree(lake)),
                ["date=2024-03-01/part-00000.jsonl", "date=2024-03-04/part-00000.jsonl"],
            )

    def test_no_value_leaves_its_folder_or_changes(self):
        rows = [[value, "x"] for value in [*ODD_VALUES, "", "__HIVE_DEFAULT_PARTITION__"]]
        self.output(*BY_K, stdin=csv_of([["k", "v"], *rows]))
        for path in self.tree():
            self.assertRegex(path, r"\Alake/k=[^/\x1b]+/part-00000\.csv\Z")
        self.assertIn("k=..%2Fx/part-00000.csv", self.tree("lake"))
        self.assertCountEqual(self.rows("cat", "lake/", "--select", "k,v", "--bare"), rows)

    def test_a_hidden_name_and_an_empty_row_are_read_back(self):
        self.output("cat", "-o", "lake/", "--partition-by", "_k", stdin="_k,v\n1,\n1,x\n")
        self.assertEqual(self.output("cat", "lake/", "--select", "_k,v"), "_k,v\n1,\n1,x\n")

    def test_wrong_calls_are_refused_and_create_nothing(self):
        rows = "key,v\n1,2\n"
        self.refuses(2, ["--partition-by"], "cat", "-o", "lake/", stdin=rows)
        self.refuses(2, ["folder"], "cat", "-o", "o.csv", "--partition-by", "key", stdin=rows)
        for columns, word in (("kye", "did you mean"), ("key,v", "every"), ("key,key", "twice")):
            self.refuses(2, [word], *BY_K[:-1], columns, stdin=rows)
        self.refuses(1, ["too long"], *BY_K, stdin=f"k,v\n1,1\n{'x' * 300},2\n")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_partition_with_data_is_refused_and_nothing_changes(self):
        self.output(*BY_K, stdin="k,v\n2,old\n")
        self.refuses(2, ["k=2", "--overwrite", "--append"], *BY_K, stdin="k,v\n1,new\n2,new\n")
        self.assertEqual(self.tree(), {"lake/k=2/part-00000.csv": "v\nold\n"})

    def test_another_way_of_partitioning_is_refused(self):
        rows = "k,j,i,v\n1,2,3,4\n"
        self.output(*BY_K[:-1], "k,j", stdin=rows)
        for columns in ("k", "j,k", "k,i", "k,j,i"):
            self.refuses(2, ["another way"], *BY_K[:-1], columns, "--overwrite", stdin=rows)

    def test_append_adds_a_file_and_overwrite_swaps_only_what_is_written(self):
        self.output(*BY_K, stdin="k,v\n1,a\n2,a\n3,a\n")
        self.output(*BY_K, "--append", stdin="k,v\n1,b\n")
        self.assertEqual(
            self.output("cat", "lake/", "--where", "k=1", "--select", "v"), "v\na\nb\n"
        )
        self.refuses(2, ["--append"], *BY_K, "--append", stdin="k,other\n1,b\n")
        (self.folder / "lake/k=1").chmod(0o750)
        (self.folder / "lake/k=2/part-00000.csv").chmod(0o600)
        self.output(*BY_K, "--overwrite", stdin="k,v\n1,c\n2,c\n")
        self.assertEqual(
            self.tree(),
            {f"lake/k={k}/part-00000.csv": f"v\n{v}\n" for k, v in ("1c", "2c", "3a")},
        )
        self.assertEqual((self.folder / "lake/k=1").stat().st_mode & 0o777, 0o750)
        self.assertEqual((self.folder / "lake/k=2/part-00000.csv").stat().st_mode & 0o777, 0o600)

    def test_many_partitions_in_little_memory_get_one_file_each(self):
        chance = random.Random(1)
        keys = [*range(5000)] + [chance.choice((0, chance.randrange(5000))) for _ in range(300_000)]
        lines = {key: ["v\n"] for key in keys}
        for n, key in enumerate(keys):
            lines[key].append(f"row {n:040}\n")
        source = "k,v\n" + "".join(f"{key},row {n:040}\n" for n, key in enumerate(keys))
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
        run = self.start(*BY_K, self.write("in.csv", source), "--memory", "16M", preexec_fn=limit)
        self.assertEqual(run.communicate()[1], b"")
        want = {f"k={key}/part-00000.csv": "".join(text) for key, text in lines.items()}
        self.assertTrue(self.tree("lake") == want)

    def test_runs_may_append_at_once(self):
        self.write("in.csv", "k,v\n" + "".join(f"{k},x\n" for k in range(50)))
        runs = [self.start(*BY_K, "in.csv", "--append") for _ in range(4)]
        self.assertEqual([run.wait() for run in runs], [0] * 4)
        self.assertEqual(len(self.tree()), 1 + 4 * 50)


class Kills(SinkCase):
    def overwrite_until(self, call, count, number):
        """Overwrites a lake, and has the run signalled at the given use of a system call."""
        shutil.rmtree(self.folder / "lake", ignore_errors=True)
        for name in ("k=1/a.csv", "k=1/b.csv", "k=2/part-00000.csv", "k=3/a.csv"):
            self.write(f"lake/{name}", "v\nold\n")
        self.write("in.csv", "k,v\n1,new\n2,new\n3,new\n4,new\n")
        tracer = ["strace", "-o", "/dev/null", f"-einject={call}:signal={number}:when={count}"]
        done = subprocess.run(
            [*tracer, TICKPIPE, *BY_K, "in.csv", "--overwrite"],
            cwd=self.folder,
            env={"PATH": "/usr/bin:/bin", "ASAN_OPTIONS": "detect_leaks=0"},
            check=False,
        )
        self.assertIn(done.returncode, (0, -number))
        return done.returncode != 0

    def test_a_kill_at_any_step_leaves_each_partition_old_or_new(self):
        allowed = {"1": ["old", "old"], "2": ["old"], "3": ["old"], "4": []}
        query = f"FROM read_csv('{self.folder}/lake/**/*.csv', hive_types = {{k: VARCHAR}})"
        kills = 0
        for call in ("/^rename", "renameat2", "/^mkdir", "/^unlink", "write"):
            count = 1
            while self.overwrite_until(call, count, int(signal.SIGKILL)):
                rows = duckdb.sql(f"SELECT k, v {query}").fetchall()
                for key, old in allowed.items():
                    self.assertIn([v for k, v in rows if k == key], (old, ["new"]), (call, count))
                self.output(*BY_K, "in.csv", "--overwrite")
                self.assertEqual(len(self.tree()), 5, "the next run clears up")
                count += 1
                kills += 1
        self.assertGreater(kills, 20)

    def test_an_interrupt_leaves_nothing_behind(self):
        self.assertTrue(self.overwrite_until("write", 2, int(signal.SIGINT)))
        self.assertEqual(list(self.tree("lake").values()), ["v\nold\n"] * 4)


class Live(SinkCase):
    def test_each_partition_grows_one_file(self):
        self.write("lake/k=1/old.csv", "v\nold\n")
        run = self.start(*BY_K, "--follow", "--overwrite")
        run.stdin.write(b"k,v\n1,a\n")
        self.wait_for((self.folder / "lake/k=1/part-00000.csv").exists)
        run.communicate(b"2,b\n1,c\n")
        self.assertEqual(
            self.tree(),
            {"lake/k=1/part-00000.csv": "v\na\nc\n", "lake/k=2/part-00000.csv": "v\nb\n"},
        )

    def test_a_restart_undoes_what_came_after_the_checkpoint(self):
        job = (*BY_K, self.write("in.csv", "k,v\n1,a\n"), "--follow", "--checkpoint", "saved")

        def run_until(want):
            run = self.start(*job)
            lake = self.folder / "lake"
            self.wait_for(lambda: [f.read_text() for f in lake.glob("k=1/*")] == [want])
            run.terminate()
            self.assertEqual(run.wait(), 0)

        run_until("v\na\n")
        (name,) = self.tree("lake")
        self.write(f"lake/{name}", "v\na\nunsaved\n")
        self.write(f"lake/{name.replace('k=1', 'k=2')}", "v\nunsaved\n")
        self.write("lake/k=3/part-00000.csv", "v\nanother job's\n")
        with open(self.folder / "in.csv", "a") as source:
            source.write("1,b\n")
        run_until("v\na\nb\n")
        self.assertCountEqual(self.tree("lake"), [name, "k=3/part-00000.csv"])
        (self.folder / "lake" / name).unlink()
        self.refuses(1, [name, "is gone"], *job)


class Command(SinkCase):
    def setUp(self):
        super().setUp()
        self.output(*BY_K[:-1], "k,day", stdin="k,day,v\na/b,9,x\na/b,10,x\nc,9,xyz\n")

    def test_lists_in_name_order(self):
        self.write("lake/k=c/day=9/_SUCCESS", "hidden")
        self.assertEqual(
            self.output("partitions", "lake"),
            "partition,files,bytes\nk=a%2Fb/day=10,1,4\nk=a%2Fb/day=9,1,4\nk=c/day=9,1,6\n",
        )

    def test_drop_removes_what_it_lists_and_the_folders_left_empty(self):
        self.assertEqual(
            self.output("partitions", "lake/", "--drop", "--where", "day<10"),
            "partition,files,bytes\nk=a%2Fb/day=9,1,4\nk=c/day=9,1,6\n",
        )
        self.assertEqual(list(self.tree()), ["lake/k=a%2Fb/day=10/part-00000.csv"])
        self.assertEqual([path.name for path in (self.folder / "lake").iterdir()], ["k=a%2Fb"])

    def test_drop_needs_a_filter_on_partition_columns(self):
        self.refuses(2, ["--where"], "partitions", "lake/", "--drop")
        for where in ("dya=9", "v=x", "K=c"):
            self.refuses(
                2, [where.split("=")[0]], "partitions", "lake/", "--drop", "--where", where
            )
        self.assertEqual(len(self.tree()), 3)


class DuckDB(SinkCase):
    ROWS = tuple((value, f'say "{n}",\nplease') for n, value in enumerate(ODD_VALUES))

    def test_it_reads_our_folders(self):
        for to, reader in (("csv", "read_csv"), ("jsonl", "read_json")):
            source = csv_of([("k", "v"), *self.ROWS, ("", "none")])
            self.output("cat", "-o", f"{to}/", "--partition-by", "k", "--to", to, stdin=source)
            rows = duckdb.sql(
                f"SELECT k, v FROM {reader}('{self.folder}/{to}/**/*.{to}',"
                " hive_partitioning = true, hive_types_autocast = false)"
            ).fetchall()
            self.assertCountEqual(rows, [*self.ROWS, (None, "none")])

    def test_we_read_and_overwrite_its_folders(self):
        base = duckdb.connect()
        base.execute("CREATE TABLE t (k VARCHAR, v VARCHAR)")
        base.executemany("INSERT INTO t VALUES (?, ?)", self.ROWS)
        base.execute(f"COPY t TO '{self.folder}/lake' (FORMAT csv, PARTITION_BY (k))")
        ours = self.rows("cat", "lake/", "--select", "k,v", "--bare")
        self.assertCountEqual(map(tuple, ours), self.ROWS)
        newer = [[value, "new"] for value in ODD_VALUES]
        self.output(*BY_K, "--overwrite", stdin=csv_of([["k", "v"], *newer]))
        self.assertCountEqual(self.rows("cat", "lake/", "--select", "k,v", "--bare"), newer)

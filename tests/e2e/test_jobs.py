"""Job files."""

import json
import os

from tests.support import Case

TICKS = """symbol,time,price,size,venue
A,2024-05-06T10:00:01,4,1,X
B,2024-05-06T10:00:02,6,2,X
A,2024-05-06T10:02:03,8,3,Y
"""


def job_of(*operators, **top):
    return json.dumps({"inputs": ["in.csv"], **top, "operators": operators})


class Jobs(Case):
    def setUp(self):
        super().setUp()
        self.write("in.csv", TICKS)

    def test_each_operator_writes_what_its_command_would(self):
        job = job_of(
            {"operator": "avg", "output": "0.csv"},
            {"operator": "bars", "window": "1s", "stock": ["A"], "bare": True, "output": "1.csv"},
            {"operator": "highlow", "price": "size", "where": "venue=X", "output": "2.csv"},
            {"operator": "tags", "tags": "venue", "top": 1, "output": "3.csv"},
            {"operator": "cat", "select": "desk,price", "output": "4.csv"},
            inputs="-",
            window="5m",
            where=["size>1"],
            set={"desk": 7},
        )
        self.output("run", self.write("job.json", job), stdin=TICKS)
        for number, line in enumerate(
            [
                "avg --window 5m",
                "bars --window 1s --stock A --bare",
                "highlow --price size --where venue=X",
                "tags --window 5m --tags venue --top 1",
                "cat --select desk,price",
            ]
        ):
            alone = self.output(*line.split(), "in.csv", "--where", "size>1", "--set", "desk=7")
            self.assertEqual(self.read(f"{number}.csv"), alone, line)

    def test_the_command_line_overrides_the_file(self):
        self.write("job.json", job_of({"operator": "avg", "window": "1s", "columns": []}))
        self.refuses(2, ['"columns"', "empty"], "run", "job.json")
        self.write("job.json", job_of({"operator": "avg", "window": "1s"}))
        wanted = self.output("avg", "in.csv", "--window", "1h")
        self.assertEqual(self.output("run", "job.json", "--window", "1h"), wanted)

    def test_a_live_job_keeps_rejects_beside_its_first_file(self):
        job = job_of(
            {"operator": "avg"}, {"operator": "highlow", "output": "h.csv"}, inputs="-", follow=True
        )
        said = self.output("run", self.write("job.json", job), stdin=TICKS + "A,never,1,1,X\n")
        self.assertIn(",closed\n", said)
        self.assertIn("A,never", self.read("h.csv.rejects.jsonl"))

    def test_a_failure_in_one_operator_leaves_no_output_of_any(self):
        job = job_of(
            {"operator": "cat", "output": "c.csv"},
            {"operator": "avg", "price": "venue", "output": "a.csv"},
        )
        self.refuses(1, ["in.csv:2"], "run", self.write("job.json", job))
        self.assertEqual(sorted(os.listdir(self.folder)), ["in.csv", "job.json"])

    def test_a_mistake_names_its_key(self):
        avg, bars = {"operator": "avg"}, {"operator": "bars", "output": "b.csv"}
        for job, *words in [
            (job_of(avg, windwo="1m"), "'windwo'", "did you mean window?"),
            (job_of(bars, avg | {"evry": "1m"}), "operators[1]", "'evry'", "every"),
            (job_of(avg, input="in.csv"), "did you mean inputs?"),
            (job_of({"operater": "avg"}), "operators[0]", "'operater'"),
            (job_of({"operator": "agv"}), "did you mean avg?"),
            (job_of({"operator": "watch"}), "unknown operator 'watch'"),
            (job_of("avg"), "operators[0]", '"operator"'),
            (job_of(avg | {"window": 60}), '"window"', "'60'"),
            (job_of(avg | {"window": ["1m"]}), '"window"', "string"),
            (job_of(avg | {"window": "1m", "every": "7s"}), "operators[0]", "--every"),
            (job_of(avg | {"bare": "yes"}), '"bare"', "true or false"),
            (job_of(avg | {"top": 3}), '"top"', "tags"),
            (job_of(avg, bars, top=3), '"top"', "tags"),
            (job_of(avg, bars | {"from": "csv"}), '"from"', "top of the job"),
            (job_of(avg, since=1714989601000000001), '"since"', "quotes"),
            (job_of(avg, stock="A\0B"), "NUL"),
            (job_of(avg, inputs=[]), '"inputs"'),
            (job_of(avg, avg), "operators[0]", "operators[1]", "stdout"),
            (job_of(bars, avg | {"output": "./b.csv"}), "b.csv"),
            (job_of(avg, output="job.json"), "the job file"),
            (job_of(), '"operators"'),
            ("[]", '"operators"'),
            ('{"operators": [{"operator": "avg", "tz": "UTC", "tz": "CET"}]}', "'tz'", "twice"),
            ('{"operators": [\n{"operator": "avg"},]}', "job.json", "line 2"),
            (job_of(avg) + "{}", "not valid JSON"),
            ("", "not valid JSON"),
            ('{"set": "a=\\": 01", "stock": [600000, 000001]}', "column 39", "leading zero"),
            (" " * (2 << 20), "limit"),
        ]:
            with self.subTest(job[:200]):
                self.refuses(2, words, "run", self.write("job.json", job))
        self.refuses(2, ["absent.json"], "run", "absent.json")

    def test_a_broken_job_is_not_quoted(self):
        self.write("job.json", '{"kafka-option": {"sasl.password": hunter2}}')
        done = self.call("run", "job.json")
        self.assertEqual(done.returncode, 2)
        self.assertNotIn("hunter2", done.stderr)

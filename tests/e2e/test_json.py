"""JSON records, documents and replies."""

import json

from tests.support import Case

TICK = '{"symbol":"A","time":"2024-03-01T09:30:00","price":%s}\n'


class Documents(Case):
    def test_where_the_records_are(self):
        shapes = {
            "lines": ('{"a":1}\r\n\r\n{"a":2}', []),
            "side by side": ('{"a":1}{"a":2}', []),
            "array": ('\ufeff[{"a":1},{"a":2}]', []),
            "indented": (json.dumps([{"a": 1}, {"a": 2}], indent=2), []),
            "reply": ('{"data":[{"a":1},{"a":2}],"retCode":1,"retMsg":"Success"}', []),
            "replies": ('{"retCode":1,"data":[{"a":1}]}\n{"data":[]}\n{"data":[{"a":2}]}', []),
            "no data": ('{"a":1}\n{"retCode":-1,"retMsg":"No Data Returned"}\n{"a":2}', []),
            "path": ('{"n":[1],"r":{"x":0,"l":[{"a":1},{"a":2}],"y":1}}', ["--records", "r.l"]),
            "object at a path": ('{"r":{"a":1}}\n{"r":{"a":2},"z":0}', ["--records", "r"]),
            "array of documents": ('[{"r":[{"a":1}]},{"r":{"a":2}}]', ["--records", "r"]),
            "arrays": ("[[1],[2]]", ["--columns", "a"]),
            "array lines": ("[1]\n[2]\n", ["--columns", "a"]),
        }
        for name, (text, options) in shapes.items():
            with self.subTest(name):
                self.assertEqual(self.output("cat", *options, stdin=text), "a\n1\n2\n")

    def test_one_padded_string_among_many_tidy_ones_is_trimmed(self):
        tidy = TICK % 1
        for padded in ("A ", "\\tA", "\\u0020A", "A\u00a0", "\u3000A"):
            for before in (0, 7, 300, 9000):
                with self.subTest(padded=padded, before=before):
                    odd = tidy.replace('"A"', f'"{padded}"')
                    name = self.write("in.jsonl", tidy * before + odd + tidy * (9000 - before))
                    self.assertRegex(self.output("avg", name), r"^.*\n[^ ]*A,.*,9001\n$")

    def test_values_pass_through_as_written(self):
        text = '{"n":1.10,"big":1709303459999999999,"o":{"s":"\\u00e9\\ud83d\\ude00"},"l":[1,\n 2]}'
        self.assertEqual(
            self.output("cat", "--to", "jsonl", stdin=text),
            '{"n":1.10,"big":1709303459999999999,"o.s":"é😀","l":[1,2]}\n',
        )

    def test_failed_replies_are_quoted(self):
        failures = [
            '{"retCode":-5,"retMsg":"Server \\u0062usy"}',
            '{"retCode":1,"retMsg":"Server busy","data":null}',
            '{"retCode":-5,"retMsg":"Server busy","data":[{"a":1}]}',
            '{"data":[{"a":1}],"retCode":-5,"retMsg":"Server busy"}',
        ]
        for text in failures:
            with self.subTest(text):
                self.refuses(1, ["Server busy"], "cat", stdin=text)

    def test_a_cut_document_is_an_error(self):
        for text in ('[{"a":1},{"a":2}', '{"data":[{"a":1}]', '{"a":1}\n{"a":', '[{"a":1},'):
            with self.subTest(text):
                self.refuses(1, ["cut off"], "cat", stdin=text)

    def test_a_broken_line_costs_only_itself(self):
        broken = ['{"a":', '{"a":"x', "junk", '{"a":01}', '{"a":1,}', '{"a":[1}', "12", '{"a":1']
        text = "".join(f'{{"a":{n}}}\n{line}\n' for n, line in enumerate(broken))
        rows = self.output("cat", "--bare", "--rejects", "bad.jsonl", stdin=text)
        self.assertEqual(rows.split(), [str(n) for n in range(len(broken))])
        found = [json.loads(line) for line in self.read("bad.jsonl").splitlines()]
        self.assertEqual([r["record"] for r in found], broken)
        self.assertEqual([r["line"] for r in found], list(range(2, 2 * len(broken) + 1, 2)))

    def test_limits(self):
        self.output("cat", stdin='{"a":' + "[" * 63 + "]" * 63 + "}")
        self.refuses(1, ["64"], "cat", stdin='{"a":' + "[" * 64 + "]" * 64 + "}")
        self.refuses(1, ["4,096"], "cat", stdin=json.dumps({f"c{n}": n for n in range(4097)}))

    def test_tags_may_be_an_array(self):
        text = '{"tags":["a,b"," c ",null,"-"]}\n{"tags":"c,d"}\n'
        self.assertEqual(self.output("tags", "--bare", stdin=text), 'c,2\n"a,b",1\nd,1\n')
        self.refuses(1, ["list"], "tags", stdin='{"tags":[{"text":"a"}]}')


class Roles(Case):
    def test_one_letter_names_are_exact(self):
        text = '{"s":"A","t":7,"T":1709303400,"p":"2","P":9}'
        rows = self.output("avg", "--key", "s", "--time", "T", "--price", "p", stdin=text)
        self.assertIn("A,2024-03-01T14:30:00Z,2024-03-01T14:31:00Z,2,1", rows)

    def test_they_come_from_the_records_that_pass(self):
        text = '{"kind":"status","price":"none","symbol":"?"}\n' * 20000
        text += '{"kind":"quote","code":"A","time":"2024-03-01","bid":1,"ask":2}\n'
        self.assertIn(",1.5,1", self.output("avg", "--where", "kind=quote", stdin=text))

    def test_a_selected_field_may_first_come_late(self):
        text = '{"a":1}\n' * 100000 + '{"a":2,"Late":3}\n'
        self.assertEqual(self.output("cat", "--select", "a,late", stdin=text)[-7:], "1,\n2,3\n")

    def test_a_live_job_that_never_fits_fails(self):
        self.refuses(2, ["--price"], "avg", "--follow", stdin='{"symbol":"A","time":1709303400}\n')

    def test_a_constant_joins_each_record(self):
        rows = self.output("cat", "--set", "day=7", "--to", "jsonl", stdin='{"a":1}\n{"day":0}\n')
        self.assertEqual(rows, '{"a":1,"day":7}\n{"day":7}\n')

    def test_a_selected_object_is_its_json_in_every_row(self):
        rows = self.output("cat", "--select", "x,x.y", "--bare", stdin='{"x":{"y":1}}\n' * 200000)
        self.assertEqual(set(rows.splitlines()), {'"{""y"":1}",1'})

    def test_a_dotted_key_and_a_nested_one_are_one_column(self):
        spellings = ['{"a.b.c":%s}', '{"a":{"b":{"c":%s}}}', '{"a.b":{"c":%s}}', '{"a":{"b.c":%s}}']
        values = [f"[{n}]" if n % 7 == 0 else str(n) for n in range(400)]
        text = "".join(spellings[n // 25 % 4] % value + "\n" for n, value in enumerate(values))
        for options in ([], ["--select", "a.b.c"]):
            self.assertEqual(self.output("cat", *options, stdin=text).split(), ["a.b.c", *values])
        rows = self.output("cat", "--set", "a.b.c=x", stdin=text).split()
        self.assertEqual(rows, ["a.b.c"] + ["x"] * len(values))

    def test_field_names_that_never_repeat_reach_a_limit_of_their_own(self):
        def books(count):
            levels = ({f"{row}.{n}": 1 for n in range(1000)} for row in range(count))
            return json.dumps(
                {"data": [{"a": 1, "b": book} for book in levels]}, separators=(",", ":")
            )

        self.assertEqual(self.output("cat", "--to", "jsonl", stdin=books(60)).count("\n"), 60)
        self.refuses(1, ["65,000"], "cat", "--to", "jsonl", self.write("a.json", books(70)))

    def test_a_repeated_key_has_its_last_value(self):
        self.assertIn(",5,1", self.output("avg", stdin=TICK % '1,"price":5'))

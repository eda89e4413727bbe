"""Delimited text as people save it: layouts, quoting, roles and bad rows."""

import json

from tests.support import Case

HEADER = "symbol,time,price,size"
ROWS = ["A,2024-03-01T09:30:05,10.5,2", "A,2024-03-01T09:30:06,11.5,6"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
BAR = "A,2024-03-01T09:30:00,2024-03-01T09:31:00,10.5,11.5,10.5,11.5,8,90,11.25,2\n"
BODY = CLEAN.split("\n", 1)[1]
QUOTES = "20240301,093005,000001,10,100,11,200\n20240301,093006,000001,,0,12.5,300\n"


def quote_all(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


class Layouts(Case):
    def test_ordinary_variations_change_nothing(self):
        variations = {
            "no final line end": CLEAN.rstrip(),
            "CRLF": CLEAN.replace("\n", "\r\n"),
            "CR": CLEAN.replace("\n", "\r"),
            "doubled CR": CLEAN.replace("\n", "\r\r\n"),
            "BOM": "\ufeff" + CLEAN,
            "semicolons": CLEAN.replace(",", ";"),
            "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
            "quoted decimal commas": quote_all(CLEAN).replace(".", ","),
            "tabs": CLEAN.replace(",", "\t"),
            "bars": CLEAN.replace(",", "|"),
            "Hive's separator": CLEAN.replace(",", "\x01"),
            "all quoted": quote_all(CLEAN),
            "spaces": CLEAN.replace(",", " , "),
            "spaces before quotes": quote_all(CLEAN).replace(",", ", "),
            "spaces inside quotes": quote_all(CLEAN).replace('","', ' "," '),
            "trailing separator": CLEAN.replace("\n", ",\n"),
            "trailing separator on rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
            "trailing separator on the header": f"{HEADER},\n{BODY}",
            "blank rows": "\n,,,\n" + CLEAN.replace("\n", '\n\n,,,\n  \n"","","",""\n'),
            "title": "Trades, as of March, by hand\n\n" + CLEAN,
            "padded titles": "Report,,,\nDate:,2024-03-01,,\n,,,\n" + CLEAN,
            "comments": "# exported\n# a,b,c,d\n" + CLEAN,
            "many comments": "# note\n" * 300 + CLEAN,
            "header in a comment": "# " + CLEAN,
            "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
            "repeated header": f"{HEADER}\n{ROWS[0]}\n\ufeff{HEADER}\n{ROWS[1]}\n",
            "repeated header in quotes": CLEAN + quote_all(HEADER),
            "other spellings": "<SYMBOL>, Trade_Time ,Last Price,QTY\n" + BODY,
            "Chinese names": "证券代码,成交时间,成交价,成交量\n" + BODY,
            "end-of-file mark": CLEAN + "\x1a",
        }
        for name, text in variations.items():
            with self.subTest(name):
                done = self.call("bars", "--bare", "--stats", "s.json", stdin=text)
                self.assertEqual(done.stdout, BAR, done.stderr)
                self.assertEqual(json.loads(self.read("s.json"))["rows"], 2)

    def test_columns_by_position(self):
        by_number = ["--key", 1, "--time", 2, "--price", 3, "--size", 4]
        for options in (by_number, ["--columns", "code,ts,last,qty"]):
            for text in (BODY, "what,when,how much,how many\n" + BODY, "My own trades\n" + BODY):
                with self.subTest(options=options, text=text):
                    self.assertEqual(self.output("bars", "--bare", *options, stdin=text), BAR)

    def test_a_header_names_the_roles_that_were_not_given_by_number(self):
        ticks = "name,time,price\nA,2024-03-01,5\n"
        self.assertIn(",5,1", self.output("avg", "--key", 1, stdin=ticks))

    def test_numbered_columns_read_back(self):
        self.assertEqual(self.output("cat", stdin=BODY), BODY)
        headed = self.output("cat", "--where", "1=A", stdin=BODY)
        self.assertEqual(headed, "1,2,3,4\n" + BODY)
        self.assertEqual(self.output("cat", "--select", 3, "--bare", stdin=headed), "10.5\n11.5\n")
        self.assertEqual(self.output("cat", "--select", 2, "--bare", stdin="1,2\n3,4\n"), "2\n4\n")
        ticks = "1,2,3\nA,2024-03-01,5\n"
        self.assertIn(
            ",5,1", self.output("avg", "--key", 1, "--time", 2, "--price", 3, stdin=ticks)
        )

    def test_first_row_is_data_when_nothing_shows_otherwise(self):
        text = "name\ttags\nx\tjazz\n"
        counted = self.output("tags", "--tags", 2, "--bare", stdin=text)
        self.assertEqual(counted, "jazz,1\ntags,1\n")
        counted = self.output("tags", "--tags", 2, "--bare", "--header", stdin=text)
        self.assertEqual(counted, "jazz,1\n")

    def test_a_lone_column_keeps_values_that_equal_its_name(self):
        counted = self.output("tags", "--bare", stdin="tag\ntag\n#red\n")
        self.assertEqual(counted, "#red,1\ntag,1\n")

    def test_seven_columns_are_quotes(self):
        self.assertEqual(
            self.output("avg", "--bare", stdin=QUOTES),
            "000001,2024-03-01T09:30:00,2024-03-01T09:31:00,11.5,2\n",
        )

    def test_bars_of_whole_prices_are_not_quotes(self):
        bars = "20240301,170000,104250,104300,104200,104280,30\n" * 3
        self.refuses(2, ["--columns"], "avg", stdin=bars)

    def test_quotes_that_are_text(self):
        text = 'name,note\n5" disk,a\n"two\nlines","say ""hi"""\n'
        self.assertEqual(
            self.output("cat", "--to", "jsonl", stdin=text),
            '{"name":"5\\" disk","note":"a"}\n{"name":"two\\nlines","note":"say \\"hi\\""}\n',
        )
        tabbed = self.output("cat", "--select", "a", "--bare", stdin='a\tb\n"open\tx\ny\tz"\n')
        self.assertEqual(tabbed, '"""open"\ny\n')

    def test_columns_of_numbers_are_numbers_in_json(self):
        text = "symbol,zip,price,note\n600000,01234,1.50,7\n600001,12345,,x\n"
        self.assertEqual(
            self.output("cat", "--to", "jsonl", stdin=text).splitlines()[0],
            '{"symbol":"600000","zip":"01234","price":1.50,"note":"7"}',
        )

    def test_a_header_alone_is_kept(self):
        self.assertEqual(self.output("cat", stdin="a,b\n"), "a,b\n")

    def test_other_encodings_are_named(self):
        for text in (CLEAN.encode("utf-16"), ("代码" + CLEAN).encode("gbk")):
            self.refuses(1, ["--encoding"], "avg", stdin=text)
        late = (CLEAN + "é,2024-03-01T09:30:06,1,1\n").encode("latin-1")
        self.refuses(1, [":4", "--encoding"], "avg", stdin=late)


class Roles(Case):
    def test_a_missing_role_lists_the_columns(self):
        self.refuses(2, ["--price", "'cost'"], "avg", stdin="symbol,time,cost\nA,2024-03-01,1\n")
        self.refuses(2, ["did you mean 'price'"], "avg", "--price", "prcie", stdin=CLEAN)

    def test_two_columns_for_a_role_are_refused(self):
        text = "symbol,time,Price,PRICE\nA,2024-03-01,1,2\n"
        self.refuses(2, ["--price", "'PRICE'"], "avg", stdin=text)
        self.assertIn(",2,1", self.output("avg", "--price", "PRICE", stdin=text))

    def test_the_file_is_the_key_only_when_nothing_else_could_be(self):
        self.write("EURUSD.csv", "time,bid,ask\n2024-03-01,1,2\n")
        self.assertTrue(self.output("avg", "EURUSD.csv", "--bare").startswith("EURUSD,"))
        self.write("mixed.csv", "time,bid,ask,what\n2024-03-01,1,2,x\n")
        self.refuses(2, ["--set stockid=NAME", "--key _file"], "avg", "mixed.csv")

    def test_quotes_have_a_size_only_when_asked(self):
        text = "symbol,time,bid,ask,volume\nA,2024-03-01,1,2,4\n"
        self.assertIn("1.5,,,,1", self.output("bars", stdin=text))
        self.assertIn("1.5,4,6,1.5,1", self.output("bars", "--size", "volume", stdin=text))

    def test_zoned_and_zoneless_inputs_need_a_zone(self):
        self.write("a.csv", "symbol,time,price\nA,2024-03-01T09:30:00,1\n")
        self.write("b.csv", "symbol,time,price\nA,2024-03-01T01:30:10Z,3\n")
        self.refuses(2, ["--tz"], "avg", "a.csv", "b.csv")
        self.assertEqual(
            self.output("avg", "a.csv", "b.csv", "--tz", "Asia/Shanghai", "--bare"),
            "A,2024-03-01T09:30:00+08:00,2024-03-01T09:31:00+08:00,2,2\n",
        )

    def test_newest_first_reverses_ties(self):
        times = ["09:30:09", "09:30:09", "09:30:01", "09:30:01"]
        rows = "".join(f"A,2024-03-01T{t},{n + 1}\n" for n, t in enumerate(times))
        self.assertIn(":00,4,4,1,1,", self.output("bars", stdin="symbol,time,price\n" + rows))


class Filters(Case):
    TEXT = "symbol,time,price,kind\n" + "".join(
        f"S{n % 3},2024-03-01T09:3{n}:00,{n + 7},{'xy'[n % 2]}\n" for n in range(6)
    )

    def prices(self, *options):
        return self.output("cat", "--select", "price", "--bare", *options, stdin=self.TEXT).split()

    def test_each_kind(self):
        self.assertEqual(self.prices("--stock", "S0,S2"), ["7", "9", "10", "12"])
        self.assertEqual(self.prices("--where", "KIND!=x"), ["8", "10", "12"])
        self.assertEqual(self.prices("--where", "price>=9", "--where", "price<11"), ["9", "10"])
        self.assertEqual(self.prices("--where", "price=9.0"), [])
        self.assertEqual(self.prices("--where", "symbol>S1"), ["9", "12"])
        bounds = ["--since", "2024-03-01 09:31", "--until", "2024-03-01 09:33"]
        self.assertEqual(self.prices(*bounds), ["8", "9"])

    def test_they_come_before_checks(self):
        text = self.TEXT + "S9,never,much,z\nS9,short\n"
        done = self.call("avg", "--where", "kind=x", "--stats", "s.json", stdin=text)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("short", done.stderr)
        self.assertEqual(json.loads(self.read("s.json"))["filtered"], 5)

    def test_an_unknown_column_is_an_error(self):
        self.refuses(2, ["'knid'", "'kind'"], "avg", "--where", "knid=x", stdin=self.TEXT)
        self.refuses(2, ["'nothing'"], "cat", "--select", "nothing", stdin=self.TEXT)

    def test_spellings_are_learned_from_rows_that_pass(self):
        noise = "B,not a time,1\n" * 40000
        text = f"symbol,time,price\n{noise}A,13/03/2024 09:30,2\n"
        self.assertIn("A,2024-03-13T09:30:00", self.output("avg", "--stock", "A", stdin=text))


class Names(Case):
    def test_a_title_may_be_as_wide_as_the_header(self):
        table = "symbol,time,price\nA,2024-03-01 09:30,1\n"
        for title in ("Trades, March 1, 2024", "Trades\nMade by,me,2024-03-01", "Trades"):
            for roles in ([], ["--key", "1", "--time", "2", "--price", "3"]):
                got = self.output("avg", *roles, stdin=f"{title}\n{table}")
                self.assertEqual(got, self.output("avg", stdin=table))
        listed = "name,price\nmug,1\n"
        self.assertEqual(self.output("cat", stdin="Prices, March\n" + listed), listed)

    def test_line_ends_may_be_mixed(self):
        rows = ["a,b", '1,"x\ry"', *(f"{n},z" for n in range(150000))]
        for ends in (["\r", "\n", "\r\n"], ["\r\n", "\r"], ["\n", "\n", "\r"]):
            for count in (4, len(rows)):
                text = "".join(row + ends[at % len(ends)] for at, row in enumerate(rows[:count]))
                got = self.output("cat", self.write("in.csv", text))
                self.assertTrue(got == "\n".join(rows[:count]) + "\n", got[:80])
        self.refuses(1, ["stdin:4"], "cat", stdin="a,b\n1,2\r3,4\r\n5\n" + "6,7\r8,9\n" * 9)
        self.assertEqual(self.output("cat", stdin="a,b\n1,x\ry\n"), 'a,b\n1,"x\ry"\n')

    def test_no_row_is_taken_for_a_title(self):
        for first in ("big box,,", "# 1 seller,5,x"):
            text = f"{first}\nmug,6,x\nlid,7,x\n"
            self.assertEqual(self.output("cat", "--columns", "a,b,c", "--bare", stdin=text), text)
        for text in ("name,kind\ncode,price\nx,y\n", "my field,value\nsize,5\ncode,last\nvol,6\n"):
            self.assertEqual(self.output("cat", stdin=text), text)

    def test_a_header_may_have_numbers_for_names(self):
        self.assertEqual(
            self.output("cat", "--select", "name", stdin="name,2024\nx,5\n"), "name\nx\n"
        )

    def test_headers_that_differ_in_spelling_share_their_columns(self):
        self.write("in/1.csv", "Symbol,last_price,b\nA,1,x\n")
        self.write("in/2.csv", "LastPrice,symbol,B\n2,B,y\n")
        self.write("in/3.csv", "SYMBOL,Symbol\nother,C\n")
        self.assertEqual(
            self.output("cat", "in"), "Symbol,last_price,b,B,SYMBOL\nA,1,x,,\nB,2,,y,\nC,,,,other\n"
        )

    def test_rows_can_be_partitioned_by_their_file(self):
        self.write("in/a.csv", "v\n1\n")
        self.write("in/b.jsonl", '{"v":2}\n')
        self.output("cat", "in", "-o", "out/", "--partition-by", "_file")
        self.assertEqual(self.read("out/%5Ffile=a/part-00000.csv"), "v\n1\n")
        self.assertEqual(self.read("out/%5Ffile=b/part-00000.csv"), "v\n2\n")

    def test_a_tier_of_the_input_neither_hides_ours_nor_is_lost(self):
        text = "price,tier\n1,gold\n"
        self.assertEqual(self.output("tiers", stdin=text), "price,tier,rank,tier\n1,gold,1,high\n")
        for given in (text, '{"price":1,"tier":"gold"}'):
            self.assertEqual(
                self.output("tiers", "--to", "jsonl", stdin=given),
                '{"price":1,"input_tier":"gold","rank":1,"tier":"high"}\n',
            )
        self.output("tiers", "-o", "out/", "--partition-by", "tier", stdin=text)
        self.assertEqual(
            self.read("out/tier=high/part-00000.csv"), "price,input_tier,rank\n1,gold,1\n"
        )


class BadRows(Case):
    def rejects(self, text, *options):
        self.output("bars", "--rejects", "bad.jsonl", "--overwrite", *options, stdin=text)
        return [json.loads(line) for line in self.read("bad.jsonl").splitlines()]

    def test_each_is_kept_with_its_line_and_cause(self):
        bad = {
            "A,2024-03-01T09:30:05,1": "3 cells",
            "A,2024-03-01T09:30:05,1,1,1": "5 cells",
            ",2024-03-01T09:30:05,1,1": "key",
            "A,,1,1": "time",
            "A,2024-03-01T09:30:05,1e15,1": "10^15",
            "A,2024-03-01T09:30:05,1,-1": "negative",
            'A,2024-03-01T09:30:05,"1"0,1': "closing quote",
            "K" * 1025 + ",2024-03-01T09:30:05,1,1": "1 KiB",
            'A,"2024-03-01T09:30:05,1,1': "never closed",
        }
        found = self.rejects(CLEAN + "".join(f"{row}\n{ROWS[0]}\n" for row in bad))
        self.assertEqual([r["record"] for r in found], list(bad))
        self.assertEqual([r["line"] for r in found], list(range(4, 4 + 2 * len(bad), 2)))
        for reject, cause in zip(found, bad.values(), strict=True):
            self.assertIn(cause, reject["reason"])

    def test_a_row_with_no_price_needs_no_key_or_time(self):
        self.assertEqual(self.rejects(CLEAN + ",,N/A,5\n", "--stats", "s.json"), [])
        self.assertEqual(json.loads(self.read("s.json"))["no_price"], 1)

    def test_limits(self):
        wide = ",".join(f"c{n}" for n in range(4097)) + "\n"
        self.refuses(1, ["4,096"], "cat", stdin=wide * 2)
        self.refuses(1, [":4", "16 MiB"], "avg", stdin=CLEAN + "x" * (17 << 20))

    def test_live_input_goes_on_after_an_open_quote_or_a_long_line(self):
        text = f'{HEADER}\nA,"oops\n{ROWS[0]}\n' + "x" * (17 << 20) + f"\n{ROWS[1]}\n"
        done = self.call("bars", "--follow", "--bare", "--rejects", "bad.jsonl", stdin=text)
        self.assertEqual(done.stdout.splitlines()[-1].rsplit(",", 1)[0], BAR.strip())
        lines = [json.loads(line)["line"] for line in self.read("bad.jsonl").splitlines()]
        self.assertEqual(lines, [2, 4])

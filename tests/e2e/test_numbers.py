"""How prices may be spelled."""

import sys

from tests.support import Case


def ticks(*prices):
    rows = (f'K{n:02},2024-03-01,"{price}"\n' for n, price in enumerate(prices))
    return "symbol,time,price\n" + "".join(rows)


class Numbers(Case):
    def read_prices(self, text, *options):
        return [
            row.split(",")[3] for row in self.output("avg", "--bare", *options, stdin=text).split()
        ]

    def test_thousands_and_decimal_marks(self):
        self.assertEqual(self.read_prices(ticks("1,200", "1,200.5")), ["1200", "1200.5"])
        self.assertEqual(self.read_prices(ticks("1,200", "1.200,5")), ["1.2", "1200.5"])
        self.assertEqual(self.read_prices(ticks("1.200", "0,125")), ["1200", "0.125"])
        self.assertEqual(self.read_prices(ticks("1 200,5", "−2,5")), ["1200.5", "-2.5"])
        self.assertEqual(self.read_prices(ticks("1'200.5", ".5", "5.")), ["1200.5", "0.5", "5"])

    def test_an_unclear_comma_needs_the_option(self):
        self.refuses(2, ["--decimal .", "--decimal ,"], "avg", stdin=ticks("7", "1,200"))
        self.assertEqual(self.read_prices(ticks("1,200"), "--decimal", ","), ["1.2"])
        self.refuses(1, [":1502", "--decimal"], "avg", stdin=ticks(*["7"] * 1500, "1,200"))

    def test_no_price(self):
        most = sys.float_info.max
        nothing = ["", "\\N", "NULL", "nan", "N/A", "-", "0", "0.000", "DBL_MAX", most, f"{most:f}"]
        self.assertEqual(self.read_prices(ticks(*nothing, "1.79769E+308", 2)), ["2"])
        self.assertEqual(self.read_prices(ticks("", "0"), "--keep-zero"), ["0"])

    def test_the_greatest_integer_is_no_scaled_price(self):
        text = "symbol,date,bid,ask\nA,20240301,5250000000,9223372036854775807\n"
        got = self.output("avg", "--bare", "--price-scale", "1000000000", stdin=text)
        self.assertEqual(got.split(",")[3], "5.25")

    def test_a_currency_sign_may_be_wide_or_spaced(self):
        for prices in ("¥12\n￥9\n", "US $12\nUS$9\n"):
            got = self.output("tiers", "--bare", stdin="price\n" + prices)
            self.assertEqual([row.split(",")[1] for row in got.splitlines()], ["2", "1"])

    def test_what_is_not_a_number(self):
        for text in (".", "1.2.3", "1e", "1 2", "--1", "12,34,5", "0x10", "inf", "1e999", "5%"):
            with self.subTest(text):
                self.refuses(1, [text], "avg", stdin=ticks("1.5", text))

    def test_listed_prices(self):
        text = ticks("$1,200.50", "$3.00-$9.00", "$9 - 2", "-$1", "0", "")
        ranks = [row.split(",")[-2] for row in self.output("tiers", stdin=text).splitlines()[1:]]
        self.assertEqual(ranks, ["5", "4", "3", "1", "2", ""])
        self.refuses(1, ["€"], "tiers", stdin=ticks("$1-€2"))

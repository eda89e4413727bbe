"""The jobs in SQL, for DuckDB and ClickHouse."""

from abc import ABC, abstractmethod
from typing import ClassVar

from tests.bench.harness import ZIP_MEMBER
from tests.bench.jobs import REAL, STAMP, TEXT, TOP_TAGS, WHOLE, Job


class Sql(ABC):
    """Queries are written once, over what each dialect spells in its own way."""

    # Templates for str.format, by what they do.
    WORDS: ClassVar[dict[str, str]]

    def __init__(self, job: Job) -> None:
        self.job = job

    @abstractmethod
    def source(self, path: str) -> str:
        """What comes after FROM."""

    @abstractmethod
    def run(self, path: str) -> None:
        """Does the job on the input at `path`."""

    def say(self, word: str, *parts: object) -> str:
        return self.WORDS[word].format(*parts)

    def query(self, path: str) -> str:
        return str(getattr(self, self.job.work)(self.source(path)))

    def pane(self, seconds: int) -> str:
        """The number of a row's pane of so many seconds."""
        if self.job.data.has("nanos"):
            return self.say("divide", "time", seconds * 10**9)
        return self.say("divide", self.say("micros", "time"), seconds * 10**6)

    def quote_time(self, day: str, clock: str) -> str:
        parts = []
        for number in (day, clock):
            hundreds = self.say("divide", number, 100)
            parts += [self.say("divide", number, 10000), f"{hundreds} % 100", f"{number} % 100"]
        return self.say("make_time", ", ".join(parts))

    def edges(self, start_s: str, length_s: int) -> str:
        start, end = (self.say("time", f"{start_s} + {offset}") for offset in (0, length_s))
        return f"{start} AS window_start, {end} AS window_end"

    def avg(self, source: str) -> str:
        if self.job.data.table == "trades":
            return f"""SELECT symbol, {self.edges("pane * 60", 60)}, mean, ticks FROM (
                SELECT symbol, {self.pane(60)} AS pane, avg(price) AS mean, count(*) AS ticks
                FROM {source} GROUP BY symbol, pane) ORDER BY pane, symbol"""
        return f"""SELECT stockid, {self.quote_time("tradedate", "(pane * 100)")} AS window_start,
            window_start + INTERVAL 1 MINUTE AS window_end, mean, ticks FROM (
            SELECT stockid, tradedate, {self.say("divide", "tradetime", 100)} AS pane,
                avg(coalesce((buyprice + sellprice) / 2, buyprice, sellprice)) AS mean,
                count(*) AS ticks
            FROM {source} GROUP BY stockid, tradedate, pane) ORDER BY tradedate, pane, stockid"""

    def highlow(self, source: str) -> str:
        """Price and time share one integer, so a plain max finds the first time of the high."""
        high, low = (
            f"CAST(round(coalesce({sides}) * 1000) AS BIGINT) * 1000000"
            for sides in ("sellprice, buyprice", "buyprice, sellprice")
        )
        return f"""SELECT stockid, CAST({self.quote_time("tradedate", "0")} AS DATE) AS day,
            {self.say("divide", "highest", 10**6)} / 1000 AS high,
            {self.quote_time("tradedate", "(999999 - highest % 1000000)")} AS high_time,
            {self.say("divide", "lowest", 10**6)} / 1000 AS low,
            {self.quote_time("tradedate", "(lowest % 1000000)")} AS low_time, ticks FROM (
            SELECT stockid, tradedate, max({high} + 999999 - tradetime) AS highest,
                min({low} + tradetime) AS lowest, count(*) AS ticks
            FROM {source} GROUP BY stockid, tradedate) ORDER BY tradedate, stockid"""

    def bars(self, source: str, seconds: int = 60) -> str:
        return f"""SELECT symbol, {self.edges(f"pane * {seconds}", seconds)}, open, high, low,
            close, volume, turnover, turnover / volume AS vwap, ticks FROM (
            SELECT symbol, {self.pane(seconds)} AS pane, argMin(price, time) AS open,
                max(price) AS high, min(price) AS low, argMax(price, time) AS close,
                sum(size) AS volume, sum(price * size) AS turnover, count(*) AS ticks
            FROM {source} GROUP BY symbol, pane) ORDER BY pane, symbol"""

    def short_bars(self, source: str) -> str:
        return self.bars(source, 1)

    def tags(self, source: str) -> str:
        return f"""SELECT tag, count(*) AS freq FROM (
            SELECT {self.say("tags")} AS tag FROM {source})
            WHERE tag NOT IN ('', '-') GROUP BY tag ORDER BY freq DESC, tag"""

    def tiers(self, source: str) -> str:
        return f"""SELECT id, name, maker, price, place, CASE WHEN place * 10 <= total * 3
            THEN 'low' WHEN place * 10 < total * 6 THEN 'middle' ELSE 'high' END AS tier FROM (
            SELECT *, rank() OVER (ORDER BY price) AS place, count(*) OVER () AS total
            FROM {source}) ORDER BY id"""

    def roll(self, panes: str, steps: int, sums: list[str]) -> str:
        """Each window's sums, as differences of running totals: no tick is added twice."""
        totals = ", ".join(f"sum(coalesce({x}, 0)) OVER so_far AS all_{x}" for x in sums)
        windows = ", ".join(
            f"all_{x} - coalesce({self.say('lag')}(all_{x}, {steps}) OVER so_far, 0) AS {x}s"
            for x in sums
        )
        so_far = "WINDOW so_far AS (PARTITION BY name ORDER BY pane ROWS UNBOUNDED PRECEDING)"
        return f"""(WITH panes AS {self.say("keep")} ({panes}),
            grid AS (SELECT name, {self.say("range", "earliest", f"latest + {steps}")} AS pane FROM
                (SELECT name, min(pane) AS earliest, max(pane) AS latest FROM panes GROUP BY name))
            SELECT name, pane - {steps - 1} AS opening, {windows} FROM (
                SELECT name, pane, {totals} FROM grid LEFT JOIN panes USING (name, pane) {so_far})
            {so_far})"""

    def rolling(self, source: str) -> str:
        panes = f"""SELECT symbol AS name, {self.pane(1)} AS pane, sum(price) AS total,
            count(*) AS tick FROM {source} GROUP BY name, pane"""
        return f"""SELECT name, {self.edges("opening", 3600)}, totals / ticks AS mean, ticks
            FROM {self.roll(panes, 3600, ["total", "tick"])} WHERE ticks > 0
            ORDER BY opening, name"""

    def sliding(self, source: str) -> str:
        panes = f"""SELECT name, pane, count(*) AS hit FROM (
            SELECT {self.say("tags")} AS name, {self.pane(60)} AS pane FROM {source})
            WHERE name NOT IN ('', '-') GROUP BY name, pane"""
        return f"""SELECT {self.edges("opening * 60", 3600)}, place, name, hits FROM (
            SELECT *, row_number() OVER (PARTITION BY opening ORDER BY hits DESC, name) AS place
            FROM {self.roll(panes, 60, ["hit"])} WHERE hits > 0)
            WHERE place <= {TOP_TAGS} ORDER BY opening, place"""

    def replies(self, source: str) -> str:
        fields = ", ".join(f"item.{name}" for name in self.job.columns)
        return f"SELECT {fields} FROM (SELECT {self.say('each', 'data')} AS item FROM {source})"

    def copy(self, source: str) -> str:
        return f"SELECT * FROM {source}"

    partitions = copy


class DuckDB(Sql):
    TYPES: ClassVar = {TEXT: "VARCHAR", WHOLE: "BIGINT", REAL: "DOUBLE", STAMP: "TIMESTAMP"}
    WORDS: ClassVar = {
        "divide": "({} // {})",
        "micros": "epoch_us({})",
        "time": "make_timestamp(({}) * 1000000)",
        "make_time": "make_timestamp({})",
        "each": "unnest({})",
        "tags": "unnest(string_split(tags, ','))",
        "range": "unnest(range({}, {}))",
        "lag": "lag",
        "keep": "MATERIALIZED",
    }

    def __init__(self, job: Job) -> None:
        import duckdb

        super().__init__(job)
        self.database = duckdb.connect(config={"temp_directory": f"{job.output}.tmp"})

    def source(self, path: str) -> str:
        data = self.job.data
        columns = {name: self.TYPES[kind] for name, kind in self.job.columns.items()}
        if data.extension != "json":
            return f"""read_csv('{path}', columns={columns}, auto_detect=false,
                header={self.job.header}, delim='{"," if data.extension == "csv" else chr(9)}')"""
        struct = f"STRUCT({', '.join(f'{name} {kind}' for name, kind in columns.items())})"
        if data.has("nested") or data.table == "replies":
            columns = {"data": struct if data.has("nested") else f"{struct}[]"}
        rows = f"read_json('{path}', columns={columns}, format='newline_delimited')"
        return f"(SELECT data.* FROM {rows})" if data.has("nested") else rows

    def run(self, path: str) -> None:
        how = ", PARTITION_BY (symbol)" if self.job.work == "partitions" else ""
        self.database.execute(f"COPY ({self.query(path)}) TO '{self.job.output}' (FORMAT csv{how})")


class ClickHouse(Sql):
    TYPES: ClassVar = {TEXT: "String", WHOLE: "Int64", REAL: "Float64", STAMP: "DateTime64(6)"}
    WORDS: ClassVar = {
        "divide": "intDiv({}, {})",
        "micros": "toUnixTimestamp64Micro({})",
        "time": "toDateTime({})",
        "make_time": "makeDateTime({})",
        "each": "arrayJoin({})",
        "tags": "arrayJoin(splitByChar(',', tags))",
        "range": "arrayJoin(range({}, {}))",
        "lag": "lagInFrame",
        "keep": "MATERIALIZED",
    }
    MAY_BE_EMPTY = ("buyprice", "sellprice", "PE")

    def __init__(self, job: Job) -> None:
        from chdb import session

        super().__init__(job)
        self.database = session.Session()
        self.database.query("SET session_timezone = 'UTC', enable_materialized_cte = 1")
        self.database.query("SET format_csv_null_representation = ''")
        self.database.query("SET output_format_compression_level = 1")

    def source(self, path: str) -> str:
        data = self.job.data
        columns = ", ".join(
            f"{name} Nullable(Float64)"
            if name in self.MAY_BE_EMPTY
            else f"{name} {self.TYPES[kind]}"
            for name, kind in self.job.columns.items()
        )
        if data.has("nested"):
            fields = ", ".join(f"data.{name} AS {name}" for name in self.job.columns)
            return f"(SELECT {fields} FROM file('{path}', JSONEachRow, 'data Tuple({columns})'))"
        if data.table == "replies":
            columns = f"data Array(Tuple({columns}))"
        if data.packing == "zip":
            path += f" :: {ZIP_MEMBER}"
        layout = data.extension.upper() + ("WithNames" if self.job.header else "")
        return (
            f"file('{path}', {'JSONEachRow' if data.extension == 'json' else layout}, '{columns}')"
        )

    def tags(self, source: str) -> str:
        """No GBK character holds a tab or a comma, so only the totals need converting."""
        if self.job.data.packing != "gbk":
            return super().tags(source)
        return f"""SELECT convertCharset(tag, 'gbk', 'utf-8') AS name, freq
            FROM ({super().tags(source)}) ORDER BY freq DESC, name"""

    def replies(self, source: str) -> str:
        """It reads files in no set order."""
        return super().replies(f"(SELECT data FROM {source} ORDER BY _file)")

    def copy(self, source: str) -> str:
        """Or the rows would come in no set order."""
        return f"{super().copy(source)} SETTINGS parallelize_output_from_storages = 0"

    def run(self, path: str) -> None:
        target = f"file('{self.job.output}', CSVWithNames)"
        if self.job.work == "partitions":
            files = f"{self.job.output}/symbol={{_partition_id}}/part.csv"
            target = f"file('{files}', CSVWithNames) PARTITION BY symbol"
        self.database.query(f"INSERT INTO FUNCTION {target} {self.query(path)}")

"""The jobs as lazy Polars queries, in the same ways as in peer_sql.py."""

import zipfile
from pathlib import Path

import polars as pl
from polars import col

from tests.bench.harness import ZIP_MEMBER
from tests.bench.jobs import REAL, STAMP, TEXT, TOP_TAGS, WHOLE, Job

# Stamps are read sooner by a given pattern than as a Datetime column.
TYPES = {TEXT: pl.String(), WHOLE: pl.Int64(), REAL: pl.Float64(), STAMP: pl.String()}


def quote_time(clock: pl.Expr) -> pl.Expr:
    day = col("tradedate")
    return pl.datetime(
        day // 10000, day // 100 % 100, day % 100, clock // 10000, clock // 100 % 100, clock % 100
    )


def edges(start_s: pl.Expr, length_s: int) -> list[pl.Expr]:
    return [
        pl.from_epoch(start_s).alias("window_start"),
        pl.from_epoch(start_s + length_s).alias("window_end"),
    ]


def each_tag(rows: pl.LazyFrame, *others: pl.Expr) -> pl.LazyFrame:
    split = rows.select(*others, name=col("tags").str.split(","))
    return split.explode("name").filter(~col("name").is_in(["", "-"]))


def roll(panes: pl.LazyFrame, steps: int, sums: list[str]) -> pl.LazyFrame:
    spans = panes.group_by("name").agg(earliest=col("pane").min(), latest=col("pane").max())
    grid = spans.select("name", pane=pl.int_ranges("earliest", col("latest") + steps))
    totals = col(sums).fill_null(0).cum_sum()
    return (
        grid.explode("pane")
        .join(panes, on=["name", "pane"], how="left", maintain_order="left")
        .select(
            "name",
            (totals - totals.shift(steps, fill_value=0)).over("name"),
            opening=col("pane") - (steps - 1),
        )
    )


class Polars:
    def __init__(self, job: Job) -> None:
        self.job = job

    def scannable(self, path: str) -> str | bytes:
        """What Polars cannot scan is read for it, as its own read_csv does with an encoding."""
        if self.job.data.packing == "zip":
            return (zipfile.Path(path) / ZIP_MEMBER).read_bytes()
        if self.job.data.packing == "gbk":
            return Path(path).read_bytes().decode("gbk").encode()
        return Path(path).read_bytes() if self.job.through_pipe else path

    def source(self, path: str) -> pl.LazyFrame:
        data = self.job.data
        schema = {name: TYPES[kind] for name, kind in self.job.columns.items()}
        if data.has("nested"):
            return pl.scan_ndjson(path, schema={"data": pl.Struct(schema)}).unnest("data")
        if data.table == "replies":
            return pl.scan_ndjson(path, schema={"data": pl.List(pl.Struct(schema))})
        if data.extension == "json":
            return pl.scan_ndjson(path, schema=schema)
        return pl.scan_csv(
            self.scannable(path),
            schema=schema,
            has_header=self.job.header,
            separator="," if data.extension == "csv" else "\t",
            quote_char='"' if self.job.has_quotes else None,
        )

    def run(self, path: str) -> None:
        rows = getattr(self, self.job.work)(self.source(path))
        output = self.job.output
        if self.job.work == "partitions":
            folders = pl.PartitionBy(output, key="symbol", include_key=False)
            rows.sink_csv(folders, mkdir=True, engine="streaming")
        elif output.suffix == ".gz":
            rows.sink_csv(output, compression="gzip", compression_level=1, engine="streaming")
        else:
            rows.sink_csv(output, engine="streaming")

    def pane(self, seconds: int) -> pl.Expr:
        if self.job.data.has("nanos"):
            return (col("time") // (seconds * 10**9)).alias("pane")
        time = col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.6fZ", time_unit="us", cache=False)
        return (time.dt.epoch("us") // (seconds * 10**6)).alias("pane")

    def avg(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        if self.job.data.table == "trades":
            return (
                rows.group_by("symbol", self.pane(60))
                .agg(col("price").mean(), ticks=pl.len())
                .sort("pane", "symbol")
                .select("symbol", *edges(col("pane") * 60, 60), "price", "ticks")
            )
        middle = pl.coalesce((col("buyprice") + col("sellprice")) / 2, "buyprice", "sellprice")
        start = quote_time(col("pane") * 100)
        end = start + pl.duration(minutes=1)
        return (
            rows.with_columns(price=middle, pane=col("tradetime") // 100)
            .group_by("stockid", "tradedate", "pane")
            .agg(col("price").mean(), ticks=pl.len())
            .sort("tradedate", "pane", "stockid")
            .select("stockid", start.alias("start"), end.alias("end"), "price", "ticks")
        )

    def highlow(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        high, low = (
            (pl.coalesce(sides) * 1000).round().cast(pl.Int64) * 10**6
            for sides in (["sellprice", "buyprice"], ["buyprice", "sellprice"])
        )
        return (
            rows.with_columns(high=high + 999999 - col("tradetime"), low=low + col("tradetime"))
            .group_by("stockid", "tradedate")
            .agg(col("high").max(), col("low").min(), ticks=pl.len())
            .sort("tradedate", "stockid")
            .select(
                "stockid",
                date=quote_time(pl.lit(0)).dt.date(),
                high=col("high") // 10**6 / 1000,
                high_time=quote_time(999999 - col("high") % 10**6),
                low=col("low") // 10**6 / 1000,
                low_time=quote_time(col("low") % 10**6),
                ticks="ticks",
            )
        )

    def bars(self, rows: pl.LazyFrame, seconds: int = 60) -> pl.LazyFrame:
        price = col("price")
        return (
            rows.group_by("symbol", self.pane(seconds))
            .agg(
                open=price.min_by("time"),
                high=price.max(),
                low=price.min(),
                close=price.max_by("time"),
                volume=col("size").sum(),
                turnover=(price * col("size")).sum(),
                ticks=pl.len(),
            )
            .sort("pane", "symbol")
            .select(
                "symbol",
                *edges(col("pane") * seconds, seconds),
                col("open", "high", "low", "close", "volume", "turnover"),
                vwap=col("turnover") / col("volume"),
                ticks="ticks",
            )
        )

    def short_bars(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return self.bars(rows, 1)

    def tags(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return each_tag(rows).group_by("name").len().sort("len", "name", descending=[True, False])

    def tiers(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        tenfold, total = col("rank").cast(pl.Int64) * 10, pl.len().cast(pl.Int64)
        return rows.with_columns(rank=col("price").rank("min")).with_columns(
            tier=pl.when(tenfold <= total * 3)
            .then(pl.lit("low"))
            .when(tenfold < total * 6)
            .then(pl.lit("middle"))
            .otherwise(pl.lit("high"))
        )

    def rolling(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        panes = rows.group_by(self.pane(1), name="symbol").agg(col("price").sum(), ticks=pl.len())
        return (
            roll(panes, 3600, ["price", "ticks"])
            .filter(col("ticks") > 0)
            .sort("opening", "name")
            .select("name", *edges(col("opening"), 3600), col("price") / col("ticks"), "ticks")
        )

    def sliding(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        panes = each_tag(rows, self.pane(60)).group_by("name", "pane").agg(hits=pl.len())
        hottest = col("name", "hits").top_k_by(["hits", "name"], TOP_TAGS, reverse=[False, True])
        rank = pl.int_range(1, pl.len() + 1).over("opening").alias("rank")
        return (
            roll(panes, 60, ["hits"])
            .filter(col("hits") > 0)
            .group_by("opening")
            .agg(hottest)
            .explode("name", "hits")
            .sort("opening", "hits", "name", descending=[False, True, False])
            .select(*edges(col("opening") * 60, 3600), rank, "name", "hits")
        )

    def replies(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.explode("data").unnest("data")

    def copy(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows

    partitions = copy

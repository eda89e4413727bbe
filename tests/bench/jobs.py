"""A job as the peers are told it: its work, and the input's columns with their types."""

from dataclasses import dataclass
from pathlib import Path

from tests.bench.harness import Data

PEERS = ("DuckDB", "Polars", "ClickHouse")
TEXT, WHOLE, REAL, STAMP = "text", "whole", "real", "stamp"
REPLY_FIELDS = {
    "secID": TEXT,
    "tradeDate": TEXT,
    "secShortName": TEXT,
    "closePrice": REAL,
    "turnoverVol": WHOLE,
    "PE": REAL,
}
TOP_TAGS = 10

# tickpipe's arguments for each kind of work. Each peer has a method of the same name.
ARGUMENTS = {
    "avg": ["avg"],
    "highlow": ["highlow"],
    "bars": ["bars"],
    "short_bars": ["bars", "--window", "1s"],
    "copy": ["cat"],
    "tags": ["tags", "--tags", "4"],
    "tiers": ["tiers"],
    "rolling": ["avg", "--window", "1h", "--every", "1s"],
    "sliding": ["tags", "--window", "1h", "--every", "1m", "--top", str(TOP_TAGS)],
    "replies": ["cat", "--select", ",".join(REPLY_FIELDS)],
    "partitions": ["cat", "--partition-by", "symbol"],
}


@dataclass(frozen=True)
class Job:
    work: str
    data: Data
    path: Path
    output: Path
    through_pipe: bool = False

    @property
    def glob(self) -> str:
        ending = self.data.packing or self.data.extension
        return f"{self.path}/*.{ending}" if self.data.has("files") else str(self.path)

    @property
    def header(self) -> bool:
        return self.data.table not in ("quotes", "apps")

    @property
    def has_quotes(self) -> bool:
        return self.data.has("quoted") or self.data.has("notes")

    @property
    def columns(self) -> dict[str, str]:
        """Of JSON, only the fields that a job could need."""
        data = self.data
        time = WHOLE if data.has("nanos") else STAMP
        size = REAL if data.settings.get("decimals", 2) > 2 else WHOLE
        sides = {"buyprice": REAL, "buysize": WHOLE, "sellprice": REAL, "sellsize": WHOLE}
        columns = {
            "quotes": {"tradedate": WHOLE, "tradetime": WHOLE, "stockid": TEXT} | sides,
            "trades": {"symbol": TEXT, "time": time, "price": REAL, "size": size, "id": WHOLE},
            "apps": dict.fromkeys(["name", "category", "note", "tags"], TEXT),
            "posts": {"time": time, "tags": TEXT},
            "products": {"id": WHOLE, "name": TEXT, "maker": TEXT, "price": REAL},
            "replies": REPLY_FIELDS,
        }[data.table]
        if data.has("json") and self.work != "copy":
            unused = ("buysize", "sellsize", "size", "id")
            return {name: kind for name, kind in columns.items() if name not in unused}
        if data.has("notes"):
            return columns | {"note": TEXT}
        if data.table == "replies":
            return columns
        return columns | {f"extra{i}": REAL for i in range(data.settings.get("extra", 0))}

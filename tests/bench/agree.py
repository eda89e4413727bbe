"""Checks that a peer gave tickpipe's rows, in the same order."""

from pathlib import Path

import duckdb

from tests.bench.harness import BenchError

# The peers compute in floating point.
TOLERANCE = 1e-8


def rows_of(path: Path) -> str:
    options = "all_varchar=true, header=true, delim=',', quote='\"'"
    if path.is_dir():
        files = f"read_csv('{path}/*/*.csv', hive_partitioning=true, {options})"
        return f"SELECT symbol, time, price, size, id FROM {files} ORDER BY CAST(id AS BIGINT)"
    return f"SELECT * FROM read_csv('{path}', {options})"


def same_cell(ours: str, theirs: str) -> str:
    number, other = (f"TRY_CAST({cell} AS DOUBLE)" for cell in (ours, theirs))
    return f"""CASE WHEN {ours} IS NOT DISTINCT FROM {theirs} THEN true
        WHEN {number} IS NOT NULL THEN coalesce(abs({number} - {other})
            <= CASE WHEN contains({ours}, '.') OR contains({theirs}, '.')
                THEN {TOLERANCE} * abs({number}) ELSE 0 END, false)
        ELSE coalesce(TRY_CAST({ours} AS TIMESTAMP) = TRY_CAST({theirs} AS TIMESTAMP), false) END"""


def require_agreement(ours: Path, theirs: Path, peer: str) -> None:
    with duckdb.connect(config={"temp_directory": f"{theirs}.tmp"}) as database:
        shapes = []
        for table, path in (("ours", ours), ("theirs", theirs)):
            database.execute(f"CREATE TABLE {table} AS {rows_of(path)}")
            shapes.append(database.table(table).shape)
        if shapes[0] != shapes[1] or shapes[0][0] == 0:
            raise BenchError(f"{peer} has {shapes[1]} rows and columns, tickpipe {shapes[0]}")
        a, b = ([f"{side}{i}" for i in range(shapes[0][1])] for side in "ab")
        difference = database.execute(
            f"""SELECT * FROM ours AS a({", ".join(a)}) POSITIONAL JOIN theirs AS b({", ".join(b)})
            WHERE NOT ({" AND ".join(map(same_cell, a, b))}) LIMIT 1"""
        ).fetchone()
    if difference:
        raise BenchError(f"tickpipe has {difference[: len(a)]}, {peer} {difference[len(a) :]}")

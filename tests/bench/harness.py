"""What every benchmark needs: inputs, timed runs, and the row that it reports."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

HERE = Path(__file__).resolve().parent
# Commands that turn generated rows into a file, by its last extension.
PACKERS = {
    "gz": ["gzip"],
    "zst": ["zstd"],
    "xz": ["xz"],
    "gbk": ["iconv", "-f", "utf-8", "-t", "gbk"],
}
ZIP_MEMBER = "rows.csv"

Command = Sequence[str | Path]


class BenchError(Exception):
    """A run failed, or answers differ."""


@dataclass(frozen=True, order=True)
class Timing:
    wall_s: float
    cpu_s: float
    peak_mib: float


@dataclass(frozen=True)
class Result:
    """One row of a table."""

    ours: Timing | None
    beside: str
    figure: str
    target: str
    met: bool


@dataclass(frozen=True)
class Data:
    """An input, by the arguments of generate.c."""

    table: str
    rows: int
    settings: dict[str, int] = field(default_factory=dict)
    packing: str = ""

    def but(self, rows: int = 0, **settings: int) -> "Data":
        return replace(self, rows=rows or self.rows, settings=self.settings | settings)

    def has(self, setting: str) -> bool:
        return bool(self.settings.get(setting))

    @property
    def extension(self) -> str:
        if self.has("json") or self.table == "replies":
            return "json"
        return "tsv" if self.table in ("apps", "posts") else "csv"


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def output_of(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
    return done.stdout


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


@contextlib.contextmanager
def piped(command: Command | None) -> Iterator[IO[bytes] | None]:
    """The output of `command`, as a pipe."""
    if command is None:
        yield None
        return
    with subprocess.Popen(command, stdout=subprocess.PIPE) as feeder:
        yield feeder.stdout


@dataclass(frozen=True)
class Bench:
    """One run of the benchmarks."""

    tickpipe: Path
    cache: Path  # Inputs and tools, kept between runs.
    scratch: Path  # Outputs, removed after each case.
    scale: float
    repeats: int
    peers: Sequence[str]
    patience_s: int

    def tool(self, name: str, *flags: str, borrowed: Sequence[str] = ()) -> Path:
        """Compiles NAME.c of this folder, with any files that it borrows from the product."""
        root = HERE.parent.parent
        sources = [HERE / f"{name}.c", *(root / path for path in borrowed)]
        program = self.cache / "tools" / "-".join([name, *map(digest, sources)])
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            output_of(
                ["cc", "-O2", "-D_GNU_SOURCE", "-I", root, *sources, "-o", program, "-lm", *flags]
            )
        return program

    def scaled(self, amount: int, least: int = 1) -> int:
        return max(least, round(amount * self.scale))

    def arguments(self, data: Data) -> list[str]:
        settings = dict(data.settings, rows=self.scaled(data.rows, min(data.rows, 1000)))
        if data.has("files"):
            settings["files"] = self.scaled(settings["files"])
        return [data.table, *(f"{name}={value}" for name, value in sorted(settings.items()))]

    def generator(self, data: Data) -> Command:
        return [self.tool("generate"), *self.arguments(data)]

    def input(self, data: Data) -> Path:
        """The file or folder that holds `data`, made when first asked for."""
        name = "-".join(self.arguments(data)).replace("=", "")
        extension = "" if data.has("files") else data.extension
        name = ".".join(filter(None, [name, extension, data.packing]))
        path = self.cache / "data" / digest(HERE / "generate.c") / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._generate(data, self.scratch / name).rename(path)
            os.sync()  # Writing it back later would disturb a timed run.
        return path

    def _generate(self, data: Data, path: Path) -> Path:
        if data.has("files"):
            path.mkdir()
            subprocess.run(self.generator(data), cwd=path, check=True)
            for file in sorted(path.iterdir()) if data.packing else []:
                with Path(f"{file}.{data.packing}").open("wb") as packed, file.open("rb") as rows:
                    subprocess.run(PACKERS[data.packing], stdin=rows, stdout=packed, check=True)
                file.unlink()
            return path
        if data.packing == "zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(self.input(replace(data, packing="")), ZIP_MEMBER)
            return path
        command = self.generator(data)
        with path.open("wb") as file, piped(command if data.packing else None) as rows:
            if data.packing:
                command = PACKERS[data.packing]
            subprocess.run(command, stdin=rows, stdout=file, check=True)
        return path

    def time_once(
        self, command: Command, feeder: Command | None = None, stdin: Path = Path(os.devnull)
    ) -> Timing:
        report = self.scratch / "timing"
        with piped(feeder) as fed, stdin.open("rb") as file:
            done = subprocess.run(
                [self.tool("measure"), report, *command],
                stdin=fed or file,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                check=False,
            )
        if done.returncode != 0:
            raise BenchError(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
        wall_s, cpu_s, peak_kib = map(float, report.read_text().split())
        return Timing(wall_s, cpu_s, peak_kib / 1024)

    def time(
        self, arguments: Command, output: str, feeder: Command | None = None, repeats: int = 0
    ) -> Timing:
        """The best run of tickpipe into `output`, a name in the scratch folder."""
        timings = []
        for _ in range(repeats or self.repeats):
            remove(self.scratch / output)
            command: Command = [self.tickpipe, *arguments, "-o", f"{self.scratch}/{output}"]
            timings.append(self.time_once(command, feeder))
        return min(timings)

    def require_same(self, one: str, other: str) -> None:
        if digest(self.scratch / one) != digest(self.scratch / other):
            raise BenchError(f"{one} and {other} differ")


Case = Callable[[Bench], Result]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"

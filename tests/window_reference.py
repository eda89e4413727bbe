"""What avg, highlow, bars and tags must give, worked out slowly and plainly.

Times are whole milliseconds since 1970, and numbers are fractions.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Tick = namedtuple("Tick", "key time price size")
Post = namedtuple("Post", "key time tags")
# The windows of one `run` may overlap. A pane lies in one trading `day`.
Pane = namedtuple("Pane", "start end run day")


def number(value):
    units = round(Fraction(value) * 10**12)
    whole, fraction = divmod(abs(units), 10**12)
    return ("-" if units < 0 else "") + f"{whole}.{fraction:012}".rstrip("0").rstrip(".")


def millis(moment):
    return (moment - EPOCH) // timedelta(milliseconds=1)


@dataclass
class Rules:
    step: int
    steps: int = 1
    zone: str = "UTC"
    sessions: str = ""
    right: bool = False
    fill: bool = False
    cumulative: bool = False

    def options(self):
        words = ["--tz", self.zone] + ["--sessions", self.sessions] * bool(self.sessions)
        words += ["--closed", "right"] * self.right + ["--fill"] * self.fill
        return words + ["--cumulative"] * self.cumulative

    def window_options(self):
        return ["--window", f"{self.step * self.steps}ms", "--every", f"{self.step}ms"]

    def local(self, at):
        return (EPOCH + timedelta(milliseconds=at)).astimezone(ZoneInfo(self.zone))

    def reading(self, at):
        return millis(self.local(at).replace(tzinfo=UTC))

    def text(self, at, fraction=None):
        fraction = self.step % SECOND != 0 if fraction is None else fraction
        text = self.local(at).isoformat(timespec="milliseconds" if fraction else "seconds")
        return text.replace("+00:00", "Z") if self.zone == "UTC" else text


def clock_panes(rules, first, last):
    """Looks at the clock at every instant at which it could read a multiple of the step."""
    stride = rules.step if rules.step <= 15 * MINUTE else 15 * MINUTE
    margin = rules.step * (rules.steps + 2) + (2 * HOUR if rules.step > MINUTE else 0)
    edges, seen = [], set()
    for at in range((first - margin) // stride * stride, last + margin, stride):
        reading, before = rules.reading(at), rules.reading(at - 1)
        reached = reading % rules.step == 0 or reading // rules.step > before // rules.step
        if reached and not (rules.step % DAY == 0 and reading // rules.step in seen):
            edges.append(at)
            seen.add(reading // rules.step)
    return [Pane(a, b, 0, rules.local(a).date()) for a, b in zip(edges, edges[1:], strict=False)]


def list_sessions(rules, first, last):
    hours = [[time.fromisoformat(t) for t in part.split("-")] for part in rules.sessions.split(",")]
    earliest = hours.index(min(hours))
    sessions = []
    for count in range(-6, (last - first) // DAY + 7):
        date = rules.local(first).date() + timedelta(count)
        for place, (start, end) in enumerate(hours):
            day = date + timedelta(place < earliest)
            while place < earliest and day.weekday() >= 5:
                day += timedelta(1)
            zone = ZoneInfo(rules.zone)
            begins = millis(datetime.combine(date, start, zone))
            ends = millis(datetime.combine(date + timedelta(end <= start), end, zone))
            sessions.append(Pane(begins, ends, begins, day))
    return sorted(sessions)


class Grid:
    def __init__(self, rules, times):
        self.rules = rules
        if not rules.sessions:
            self.panes = clock_panes(rules, min(times), max(times))
        else:
            self.sessions = list_sessions(rules, min(times), max(times))
            self.panes = sorted({pane for s in self.sessions for pane in self.session_panes(s)})
        self.starts = [pane.start for pane in self.panes]

    def session_panes(self, session):
        if self.rules.step == DAY:
            same = [other for other in self.sessions if other.day == session.day]
            return [same[0]._replace(end=same[-1].end)]
        starts = range(session.start, session.end, self.rules.step)
        return [
            session._replace(start=s, end=min(s + self.rules.step, session.end)) for s in starts
        ]

    def place(self, at):
        """The index of a time's pane, or None if it is off session."""
        if not self.rules.sessions:
            return bisect_right(self.starts, at - self.rules.right) - 1
        inside = [s for s in self.sessions if s.start <= at - self.rules.right < s.end]
        near = inside or [s for s in self.sessions if s.start <= at < s.end + MINUTE][-1:]
        if not near:
            return None
        if self.rules.step == DAY:
            return self.starts.index(self.session_panes(near[0])[0].start)
        at = min(max(at - self.rules.right, near[0].start), near[0].end - 1)
        return bisect_left(self.starts, at + 1) - 1

    def reach(self, index, direction):
        """The panes of the window that starts here (1), or the windows that hold this pane (-1)."""
        near = range(index, index + direction * self.rules.steps, direction)
        return [i for i in near if self.panes[i].run == self.panes[index].run]

    def edges(self, window):
        return self.panes[window].start, self.panes[self.reach(window, 1)[-1]].end

    def gather(self, rows):
        """Each key's rows by window, in input order."""
        windows = defaultdict(lambda: defaultdict(list))
        for row in rows:
            if (pane := self.place(row.time)) is not None:
                for window in self.reach(pane, -1):
                    windows[row.key][window].append(row)
        return windows

    def empty_between(self, before, after):
        """The windows that --fill writes between two that hold ticks."""

        def date(index):
            return self.rules.local(self.panes[index].run).date()

        (start, end), (next_start, next_end) = self.edges(before), self.edges(after)
        gap, step = next_start - end, self.panes[before + 1].start - start
        if start + step < end:
            # Rolling windows reach past their ticks, by all but one step.
            gap = max(gap, (next_end - step) - (start + step))
        between = range(before + 1, after) if self.rules.fill and gap <= DAY else []
        if not self.rules.sessions:
            return between
        return [i for i in between if date(i).weekday() < 5 or date(i) == date(before)]


def avg_cells(ticks, filled, _grid, _stock):
    return [number(sum(t.price for t in ticks) / len(ticks)), 0 if filled else len(ticks)]


def highlow_cells(ticks, _filled, grid, _stock):
    high = min(ticks, key=lambda t: (-t.price, t.time))
    low = min(ticks, key=lambda t: (t.price, t.time))
    cells = [(number(t.price), grid.rules.text(t.time, True)) for t in (high, low)]
    return [*cells[0], *cells[1], len(ticks)]


def cumulative_volume(ticks, grid, stock):
    inside = {pane for pane, tick in stock if tick in ticks}
    volume = 0
    for day in {grid.panes[pane].day for pane in inside}:
        totals = [(pane, t.size or 0) for pane, t in stock if grid.panes[pane].day == day]
        before = max([0] + [size for pane, size in totals if pane < min(inside)])
        volume += max([before] + [size for pane, size in totals if pane in inside]) - before
    return volume


def bars_cells(ticks, filled, grid, stock):
    prices = [t.price for t in sorted(ticks, key=lambda t: t.time)]
    shown = [prices[-1]] * 4 if filled else [prices[0], max(prices), min(prices), prices[-1]]
    sized = [t for t in ticks if t.size is not None]
    volume = 0 if filled else sum(t.size for t in sized)
    turnover = 0 if filled else sum(t.size * t.price for t in sized)
    sums = [volume, turnover, turnover / volume if volume else None]
    if grid.rules.cumulative:
        sums = [0 if filled else cumulative_volume(ticks, grid, stock), None, None]
    cells = ["" if n is None else number(n) for n in shown + (sums if sized else [None] * 3)]
    return [*cells, 0 if filled else len(ticks)]


def lines(rows):
    ordered = sorted(rows, key=lambda row: row[0])
    return [",".join(map(str, cells)) for _, cells in ordered]


def price_rows(command, rules, ticks):
    cells_of = {"avg": avg_cells, "highlow": highlow_cells, "bars": bars_cells}[command]
    grid = Grid(rules, [tick.time for tick in ticks])
    rows = []
    for key, windows in grid.gather(ticks).items():
        placed = [(grid.place(t.time), t) for t in ticks if t.key == key and rules.cumulative]
        stock = [(pane, tick) for pane, tick in placed if pane is not None]
        held = sorted(windows)
        for window, after in zip(held, held[1:] + held[-1:], strict=True):
            for index in [window, *grid.empty_between(window, after)]:
                edges = [rules.text(edge) for edge in grid.edges(index)]
                when = [grid.panes[index].day] if command == "highlow" else edges
                cells = cells_of(windows[window], index != window, grid, stock)
                place = when if command == "highlow" else index
                rows.append(((place, key.encode()), [key, *when, *cells]))
    return lines(rows)


def tag_rows(rules, posts, top, grouped):
    """With no rules, the counts over all time."""
    posts = [post if grouped else post._replace(key="") for post in posts]
    if rules:
        grid = Grid(rules, [post.time for post in posts])
        groups = grid.gather(posts)
    else:
        groups = {key: {0: [p for p in posts if p.key == key]} for key in {p.key for p in posts}}
    rows = []
    for key, windows in groups.items():
        for window, held in windows.items():
            counts = Counter(tag for post in held for tag in post.tags)
            ranked = sorted(counts, key=lambda tag, c=counts: (-c[tag], tag.encode()))
            for rank, tag in enumerate(ranked[:top], 1):
                when = [*map(rules.text, grid.edges(window)), rank] if rules else []
                cells = [key] * grouped + [*when, tag, counts[tag]]
                rows.append(((window, key.encode(), rank), cells))
    return lines(rows)

"""Tables as text and back, for tests that compare rows with a plain reference."""

import csv
import io
import json

# Each forces another mix of temporary files and lanes; none may change a result.
RESOURCES = [("--threads", 1), ("--threads", 3), ("--threads", 2, "--memory", "1M")]


def to_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def from_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def to_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def from_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def first_difference(got, want):
    """None if the lists are equal; else a short account, as a full diff of long ones is slow."""
    for index, (left, right) in enumerate(zip(got, want, strict=False)):
        if left != right:
            return f"row {index}: got {left}, want {right}"
    return None if len(got) == len(want) else f"got {len(got)} rows, want {len(want)}"

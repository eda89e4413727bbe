"""Runs the commands that the README and the pages under docs/ show.

A page's `sh` blocks run in order, in one folder that starts with the samples. A `text` block
straight after one is its output, or the start of it if its last line is `...`. Commands that
cannot run here (installing, Kafka, runs with no end) are fenced as `bash`.
"""

import os
import re
import subprocess
from pathlib import Path

from tests.support import ROOT, TICKPIPE, Case

EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:\n?```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
SAMPLES = ["quotes.csv", "trades.csv", "apps.tsv", "posts.jsonl", "products.csv", "replies.json"]


class Docs(Case):
    def run_example(self, folder, commands, shown):
        done = subprocess.run(
            ["bash", "-e", "-c", commands],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=folder,
            env=os.environ | {"PATH": f"{Path(TICKPIPE).parent}:{os.environ['PATH']}"},
            timeout=120,
            check=False,
        )
        got, errors = done.stdout.decode(), done.stderr.decode()
        self.assertEqual(done.returncode, 0, errors)
        # The status of a pipeline is that of its last command alone.
        self.assertNotRegex(errors, "Sanitizer|runtime error:|command not found")
        if shown is not None and shown.endswith("...\n"):
            shown = shown.removesuffix("...\n")
            got = got[: len(shown)]
        if shown is not None:
            self.assertEqual(got, shown, errors)

    def test_examples_run_and_print_what_is_shown(self):
        samples = {name: self.output("sample", Path(name).stem) for name in SAMPLES}
        examples = 0
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
            for name, content in samples.items():
                self.write(f"{page.stem}/{name}", content)
            for example in EXAMPLE.finditer(page.read_text(encoding="utf-8")):
                examples += 1
                with self.subTest(page=page.name, commands=example[1]):
                    self.run_example(self.folder / page.stem, *example.groups())
        self.assertGreater(examples, 10)

"""What the tests of outputs share."""

import csv
import io
import subprocess
import time

from tests.running import PATIENCE_SECONDS
from tests.support import TICKPIPE, Case


def csv_of(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


class SinkCase(Case):
    def start(self, *args, stdout=subprocess.PIPE, **how):
        """Starts tickpipe with unbuffered pipes. It is killed when the test ends."""
        run = subprocess.Popen(
            [TICKPIPE, *args],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=self.folder,
            bufsize=0,
            **how,
        )
        self.addCleanup(run.__exit__, None, None, None)
        self.addCleanup(run.kill)
        return run

    def wait_for(self, condition, describe=lambda: "gave up waiting"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                self.fail(describe())
            time.sleep(0.02)

    def rows(self, *args, **how):
        return list(csv.reader(io.StringIO(self.output(*args, **how), newline="")))

    def tree(self, under=""):
        """The text of every file under a folder, hidden ones too, by its path from there."""
        root = self.folder / under
        files = (path for path in root.rglob("*") if path.is_file())
        return {str(path.relative_to(root)): path.read_bytes().decode() for path in files}

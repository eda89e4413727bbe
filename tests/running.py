"""For tests that act on a run while it is going."""

import os
import signal
import subprocess
import tempfile
import time

from tests.support import TICKPIPE, Case

PATIENCE_SECONDS = 120
CLOCK_REALTIME_COARSE = 5


def let_file_clock_tick():
    """Waits until a new file is younger than all others, by the coarse clock that stamps them."""
    now = time.time_ns()
    while time.clock_gettime_ns(CLOCK_REALTIME_COARSE) <= now:
        time.sleep(0.002)


class Run(subprocess.Popen):
    """tickpipe in the background. Its stdout and stderr can be read at any time."""

    def __init__(self, args, folder, env=None, **how):
        self.logs = tempfile.TemporaryDirectory()
        with open(f"{self.logs.name}/out", "wb") as out, open(f"{self.logs.name}/err", "wb") as err:
            super().__init__(
                [TICKPIPE, *map(str, args)],
                cwd=folder,
                env=os.environ | (env or {}),
                **{"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err} | how,
            )

    def log(self, name):
        """Its whole lines: a long write can be seen half done."""
        with open(f"{self.logs.name}/{name}", "rb") as log:
            written = log.read()
        return written[: written.rfind(b"\n") + 1].decode()

    def lines(self):
        return self.log("out").splitlines()

    def messages(self):
        return self.log("err")

    def close(self):
        self.kill()
        self.__exit__(None, None, None)
        self.logs.cleanup()


class RunningCase(Case):
    def start(self, *args, **how):
        run = Run(args, self.folder, **how)
        self.addCleanup(run.close)
        return run

    def append(self, name, content):
        with open(self.folder / name, "ab") as file:
            file.write(content if isinstance(content, bytes) else content.encode())

    def rename(self, old, new):
        (self.folder / old).rename(self.folder / new)

    def until(self, run, condition):
        """Waits for `condition`, and fails if the run ends first."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            over = run.poll() is not None or time.monotonic() > deadline
            if condition():
                return
            self.assertFalse(over, f"{run.returncode}: {run.messages()} {run.lines()[-20:]}")
            time.sleep(0.01)

    def pause(self, run):
        """Returns once the run stands still. SIGCONT lets it go on."""
        run.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, run.pid, os.WSTOPPED)

    def stop(self, run):
        """Ends a run in order, once it has come far enough to catch the signal."""

        def catches():
            with open(f"/proc/{run.pid}/status", encoding="ascii") as status:
                caught = next(line for line in status if line.startswith("SigCgt"))
            return int(caught.split()[1], 16) & 1 << 14

        self.until(run, catches)
        run.terminate()
        self.assertEqual(run.wait(PATIENCE_SECONDS), 0, run.messages())

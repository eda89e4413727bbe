"""Times one peer on one job, in a process of its own. Reads a pickle and prints a Timing a run."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.bench.harness import remove
from tests.bench.jobs import Job


def peak_mib() -> float:
    """getrusage would count the size of the parent too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main() -> None:
    job: Job
    name, job, repeats, patience_s = pickle.load(sys.stdin.buffer)
    if name == "Polars":
        from tests.bench.peer_polars import Polars

        run = Polars(job).run
    else:
        from tests.bench import peer_sql

        run = getattr(peer_sql, name)(job).run
    pipe = job.output.with_suffix(".pipe")
    for _ in range(repeats):
        remove(job.output)
        feeder = None
        if job.through_pipe:
            remove(pipe)
            os.mkfifo(pipe)
            feeder = subprocess.Popen(["sh", "-c", 'exec cat "$0" > "$1"', job.path, pipe])
        signal.alarm(patience_s)
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        try:
            run(str(pipe) if feeder else job.glob)
            wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        finally:
            if feeder:
                feeder.kill()
                feeder.wait()
        signal.alarm(0)
        print(wall_s, cpu_s, peak_mib(), flush=True)


if __name__ == "__main__":
    main()

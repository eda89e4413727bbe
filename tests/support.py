"""What every test that drives the built program shares."""

import contextlib
import fcntl
import os
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TICKPIPE = str(Path(os.environ.get("TICKPIPE", ROOT / "build/tickpipe")).resolve())
PIPE_BYTES = 1 << 20


@contextlib.contextmanager
def filled_pipe(data):
    """A pipe that holds all of `data`, and has ended: how it is read cannot depend on timing."""
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:
        with open(writing, "wb") as writer:
            assert fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_BYTES) >= len(data)
            writer.write(data)
        yield pipe


class Case(unittest.TestCase):
    """A test that runs tickpipe in an empty folder of its own."""

    maxDiff = 4000

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        """Writes text or bytes to a file in the folder, and returns its name."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def free_port(self):
        """It stays bound, so that no other test is given it, but a server may listen on it."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def call(self, *args, stdin=b"", env=None, timeout=120):
        """Runs tickpipe; the result's stdout and stderr are text."""
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        fits = len(data) <= PIPE_BYTES
        with filled_pipe(data if fits else b"") as pipe:
            done = subprocess.run(
                [TICKPIPE, *map(str, args)],
                **({"stdin": pipe} if fits else {"input": data}),
                capture_output=True,
                cwd=self.folder,
                env=os.environ | (env or {}),
                timeout=timeout,
                check=False,
            )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error:")
        return done

    def output(self, *args, **how):
        """The stdout of a run that must succeed."""
        done = self.call(*args, **how)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refuses(self, status, words, *args, **how):
        """Checks that a run exits with `status` and that its error holds each of `words`."""
        done = self.call(*args, **how)
        self.assertEqual(done.returncode, status, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)

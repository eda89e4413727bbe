"""A checkpoint of files, as version 1 stored it, is still taken up.

After a change of format, keep this file's bytes and make more beside them:
python3 -m unittest tests.e2e.test_stored_checkpoint.Stored.make
"""

import ctypes
import gzip
import json
import struct
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path

from tests.support import Case

FIXTURE = Path(__file__).with_name("stored-checkpoint-1.json.gz")
JOB = ["bars", "in", "--revise", "10m", "-o", "out.csv", "--checkpoint", "saved"]
HEADER_BYTES = 48
TICKS = "".join(f"A;2024-03-01T09:{n:02}:00;{n + 1},5;{n % 3}\n" for n in range(40))
INPUTS = {
    "in/a.csv": f"symbol;time;price;size\n{TICKS}bad\n".encode(),
    "in/b.json": b'{"symbol":"B","time":"2024-03-01T09:39:01","price":2,"size":1}\n',
    "in/c.csv.gz": gzip.compress(b"symbol,time,price,size\nC,2024-03-01T09:39:02,3,1\n", mtime=0),
}


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(bytes(data), ctypes.c_size_t(len(data)))


class Stored(Case):
    def setUp(self):
        super().setUp()
        for name, content in INPUTS.items():
            self.write(name, content)

    def make(self):
        self.output(*JOB)
        names = ["saved/state", "out.csv", "out.csv.rejects.jsonl"]
        files = {name: b64encode((self.folder / name).read_bytes()).decode() for name in names}
        FIXTURE.write_bytes(gzip.compress(json.dumps(files).encode(), mtime=0))

    def adopt_inputs(self, state):
        """Files are known by their inode and times, so the saved ones give way to ours."""
        at = HEADER_BYTES
        while at < len(state):
            key_size, size = struct.unpack_from("<QQ", state, at)
            key, value_at = state[at + 16 : at + 16 + key_size], at + 16 + key_size
            at = value_at + size
            if not key.startswith(b"source/file/"):
                continue
            path = self.folder / state[value_at : at - 1].rsplit(b"\0", 1)[1].decode()
            facts = subprocess.check_output(["stat", "-c", "%i %.9W %.9Y", path])
            inode, born, written = map(int, facts.replace(b".", b"").split())
            struct.pack_into("<QQ", state, value_at + 1, inode, born or path.stat().st_dev)
            struct.pack_into(
                "<4Q", state, value_at + 33, written, born or written, written, written
            )
        struct.pack_into("<Q", state, 32, xxh3(state[HEADER_BYTES:]))
        struct.pack_into("<Q", state, 40, xxh3(state[:40]))
        return bytes(state)

    def test_a_run_goes_on_from_it(self):
        for name, text in json.loads(gzip.decompress(FIXTURE.read_bytes())).items():
            content = b64decode(text)
            self.write(name, self.adopt_inputs(bytearray(content)) if "state" in name else content)
        with open(self.folder / "in/a.csv", "a") as file:
            for minute in (5, 33, 39):
                file.write(f"A;2024-03-01T09:{minute:02}:30;0,5;4\n")
        self.output(*JOB, "--stats", "stats.json")
        stats = json.loads(self.read("stats.json"))
        self.assertEqual((stats["rows"], stats["rejected"]), (46, 2))
        rows = self.read("out.csv").replace("2024-03-01T09:", "").splitlines()
        self.assertEqual(len(rows), 44)
        self.assertEqual(
            rows[-4:],
            [
                "A,33:00,34:00,34.5,34.5,0.5,0.5,4,2,0.5,2,revised",
                "A,39:00,40:00,40.5,40.5,0.5,0.5,4,2,0.5,2,closed",
                "B,39:00,40:00,2,2,2,2,1,2,2,1,closed",
                "C,39:00,40:00,3,3,3,3,1,3,3,1,closed",
            ],
        )

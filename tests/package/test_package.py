"""Installs the built tree outside the checkout, both ways, and runs the main job there."""

import subprocess
from pathlib import Path

from tests.support import TICKPIPE, Case

BUILD = Path(TICKPIPE).parent
TICKS = "symbol,time,price\nA,2024-05-06T10:00:01,9.95\nA,2024-05-06T10:00:59,9.97\n"
AVERAGE = "A,2024-05-06T10:00:00,2024-05-06T10:01:00,9.96,2\n"


class Package(Case):
    def tool(self, *command, stdin=""):
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, text=True, capture_output=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def check_installed(self, prefix):
        done = self.tool(prefix / "bin/tickpipe", "avg", "--bare", stdin=TICKS)
        self.assertEqual(done.stdout, AVERAGE)
        share = prefix / "share"
        manual = self.tool("man", "--warnings", "-l", share / "man/man1/tickpipe.1")
        self.assertIn("--partition-by", manual.stdout)
        self.assertEqual(manual.stderr, "")
        self.tool("bash", "-n", share / "bash-completion/completions/tickpipe")
        self.tool("zsh", "-n", share / "zsh/vendor-completions/_tickpipe")
        unit = share / "doc/tickpipe/docs/examples/tickpipe@.service"
        self.assertIn("ExecStart=tickpipe run", unit.read_text())

    def test_cmake_installs_under_a_prefix(self):
        self.tool("cmake", "--install", BUILD, "--prefix", "opt")
        self.check_installed(self.folder / "opt")

    def test_the_deb_holds_the_same_and_declares_what_it_needs(self):
        self.tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        [deb] = self.folder.glob("tickpipe_*.deb")
        depends = self.tool("dpkg-deb", "--field", deb, "Depends").stdout
        for package in ("librdkafka1", "libcjson1", "libglib2.0-0", "libarchive13", "tzdata"):
            self.assertIn(package, depends)
        self.tool("dpkg-deb", "--extract", deb, "root")
        self.check_installed(self.folder / "root/usr")

"""What the tests of --group share."""

from tests.kafka.broker import KafkaCase


class GroupCase(KafkaCase):
    # No instance loses its shares to a busy machine. Tests that kill instances shorten this.
    session_ms = 60_000

    def grouped(self, operator, *options):
        place = ("-o", self.target, "--group", self.name)
        session = ("-X", f"session.timeout.ms={self.session_ms}", "-X", "heartbeat.interval.ms=200")
        return (operator, self.source, *place, *session, *options)

    def rows(self):
        return self.broker.consume(self.results)

    def count_senders(self):
        """How many instances wrote the last few blocks of a share. One alone writes none."""
        read = (
            "-C",
            "-t",
            f"{self.name}.shuffle",
            "-p",
            0,
            "-o",
            -12,
            "-e",
            "-X",
            "fetch.wait.max.ms=10",
        )
        heads = self.broker.kcat(*read, "-s", "value=<QQQ", "-f", "%s\n").splitlines()
        return len({head[-12:] for head in heads})

    def to_the_end(self, operator, *options):
        """Runs one instance until the input ends, and returns all results of the group."""
        self.output(*self.grouped(operator, *options), "--stop-at-end")
        return self.rows()

"""What the tests of --group share."""

from tests.kafka.broker import KafkaCase

# The test broker allows a short session, so a dead instance is soon noticed.
QUICK = ("-X", "session.timeout.ms=2000", "-X", "heartbeat.interval.ms=200")


class GroupCase(KafkaCase):
    def grouped(self, operator, *options):
        return (operator, self.source, "-o", self.target, "--group", self.name, *QUICK, *options)

    def rows(self):
        return self.broker.consume(self.results)

    def count_senders(self):
        """How many instances wrote the last few blocks of a share."""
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

"""Topics as input and output, without --group."""

import json
import socket
import time
from datetime import UTC, datetime

from tests.kafka.broker import KafkaCase, Message, answers, tick, ticks, with_status

DAY = 86400


class Finite(KafkaCase):
    def test_three_partitions_give_the_rows_of_the_file(self):
        lines = ticks(30000)
        self.broker.produce(self.ticks, lines)
        self.output("avg", self.source, "--stop-at-end", "-o", self.target, "--partitions", 4)
        self.assertEqual(self.broker.topics()[self.results], 4)
        self.assertCountEqual(self.broker.consume(self.results), self.finite(lines, "avg"))

    def test_more_than_the_queues_hold_comes_in_partition_order(self):
        parts = [[f'{{"p":{p},"n":{n}}}' for n in range(150000)] for p in range(3)]
        for partition, lines in enumerate(parts):
            self.broker.produce(self.ticks, lines, "-p", partition, "-z", "lz4")
        rows = self.output("cat", self.source, "--stop-at-end", "--to", "jsonl").splitlines()
        self.assertTrue(rows == [line for lines in parts for line in lines])

    def test_dedup_keeps_the_copy_in_the_first_partition(self):
        for partition in [2, 1, 0]:
            lines = [tick("A", n, partition + 1, id=n) for n in range(20000)]
            self.broker.produce(self.ticks, lines, "-p", partition)
        job = ("avg", self.source, "--stop-at-end", "--dedup", "id", "--window", "1d", "--bare")
        self.assertEqual(self.output(*job).strip().split(",")[3:], ["1", "20000"])

    def test_an_empty_topic_has_no_rows(self):
        self.assertEqual(self.output("avg", self.source, "--stop-at-end", "--to", "jsonl"), "")

    def test_a_header_in_a_later_partition_names_the_columns(self):
        self.broker.produce(self.ticks, ["A,2024-03-04 09:30:01,1"], "-p", 0)
        self.broker.produce(self.ticks, ["symbol,time,price", "A,2024-03-04 09:30:02,2"], "-p", 2)
        rows = self.output("avg", self.source, "--stop-at-end").splitlines()
        self.assertEqual(rows[1:], ["A,2024-03-04T09:30:00,2024-03-04T09:31:00,1.5,2"])

    def test_the_message_key_is_the_stock_and_no_value_is_filtered(self):
        lines = ['A|{"time":"2024-03-04T09:30:00","price":3}', "B|"]
        self.broker.produce(self.ticks, lines, "-K", "|", "-Z", "-p", 0)
        rows = self.output("avg", self.source, "--stop-at-end", "--stats", "s.json").splitlines()
        self.assertEqual([row.split(",")[0] for row in rows[1:]], ["A"])
        self.assertEqual(json.loads(self.read("s.json"))["filtered"], 1)

    def test_a_transactions_marker_ends_a_partition_too(self):
        lines = ticks(100)
        self.broker.produce(self.ticks, lines, "-X", f"transactional.id={self.name}")
        self.wait_for(lambda: len(self.broker.consume(self.ticks)) == len(lines))
        rows = self.output("avg", self.source, "--stop-at-end", "--to", "jsonl").splitlines()
        self.assertEqual(rows, self.finite(lines, "avg"))

    def test_several_topics_are_one_input(self):
        lines, other = ticks(600), self.new_topic("other")
        self.broker.produce(self.ticks, lines[::2])
        self.broker.produce(other, lines[1::2])
        rows = self.output("bars", f"{self.source},{other}", "--stop-at-end", "--to", "jsonl")
        self.assertEqual(rows.splitlines(), self.finite(lines, "bars"))

    def test_a_bad_message_is_named_by_its_place(self):
        self.broker.produce(self.ticks, [*ticks(2), tick("A", 1, "dear")], "-p", 1)
        words = [self.ticks, "partition 1", "offset 2", "dear"]
        self.refuses(1, words, "avg", self.source, "--stop-at-end")

    def test_offset_starts_at_a_time(self):
        self.broker.produce(self.ticks, ['{"n":1}'])
        time.sleep(0.01)
        since = datetime.now(UTC).isoformat()
        self.broker.produce(self.ticks, ['{"n":2}'])
        read = ("cat", self.source, "--stop-at-end", "--to", "jsonl", "--offset")
        self.assertEqual(self.output(*read, since), '{"n":2}\n')
        self.assertEqual(self.output(*read, "end"), "")


class Output(KafkaCase):
    def test_rows_are_keyed_by_stock_as_java_would_place_them(self):
        self.write("t.jsonl", "\n".join(ticks(200, stocks=40)))
        self.output("avg", "t.jsonl", "-o", self.target, "--partitions", 3)
        keyed = [line.split("|") for line in self.broker.consume(self.results, "%k|%s")]
        self.assertTrue(all(key == json.loads(row)["stockid"] for key, row in keyed))
        java = ("-K", "|", "-X", "partitioner=murmur2")
        self.broker.produce(self.ticks, [f"{key}|x" for key, _ in keyed], *java)
        self.assertCountEqual(
            *(self.broker.consume(t, "%k %p") for t in (self.results, self.ticks))
        )

    def test_an_oversize_row_fails_the_run(self):
        self.write("big.csv", "name,text\na,small\nb," + "x" * 3_000_000 + "\n")
        self.refuses(1, [self.results, "max.message.bytes"], "cat", "big.csv", "-o", self.target)

    def test_what_a_topic_cannot_take_is_refused(self):
        self.write("t.jsonl", ticks(1)[0])
        for option in (("--to", "table"), ("--partition-by", "stockid")):
            self.refuses(2, [option[0]], "avg", "t.jsonl", "-o", self.target, *option)
        self.assertNotIn(self.results, self.broker.topics())


class Live(KafkaCase):
    def watch(self, *options):
        return self.start("avg", self.source, "-o", "out.jsonl", *options)

    def wait_for_windows(self, lines, *options):
        expected = answers(self.finite(lines, "avg", *options))
        self.wait_for(lambda: answers(self.lines_of("out.jsonl")) == expected)

    def test_replay_into_a_topic_gives_the_finite_answer(self):
        lines = ticks(3000, step=0.01)
        self.write("t.jsonl", "\n".join(lines))
        run = self.watch("--window", "1s")
        self.output("replay", "t.jsonl", "--speed", 30, "-o", self.source)
        self.wait_for_windows(lines, "--window", "1s")
        self.stop(run)

    def test_empty_partitions_and_a_quiet_topic_hold_no_window_open(self):
        lines = ticks(500, step=0.01)
        self.broker.produce(self.ticks, lines, "-p", 1)
        self.watch("--window", "1s")
        self.wait_for_windows(lines, "--window", "1s")
        rows = self.lines_of("out.jsonl")
        self.assertEqual(len(with_status(rows, "closed")), len(rows))

    def test_a_partition_a_day_behind_makes_no_tick_late(self):
        behind, ahead = ticks(100000, step=1), ticks(50, seed=2, start=DAY + 13600, step=1)
        self.broker.produce(self.ticks, ahead, "-p", 0)
        self.broker.produce(self.ticks, behind, "-p", 2)
        run = self.watch("--window", "5s", "--revise", "5s", "--stats", "s.json")
        self.wait_for_windows(behind + ahead, "--window", "5s")
        self.stop(run)
        self.assertEqual(with_status(self.lines_of("out.jsonl"), "revised"), [])
        self.assertEqual(json.loads(self.read("s.json"))["rejected"], 0)

    def test_partitions_added_later_are_read(self):
        lines = ticks(200, step=0.01)
        self.broker.produce(self.ticks, lines[:100])
        self.watch("--window", "1s")
        self.wait_for_windows(lines[:100], "--window", "1s")
        self.broker.add_partitions(self.ticks, 5)
        self.broker.produce(self.ticks, lines[100:], "-p", 4)
        self.wait_for_windows(lines, "--window", "1s")

    def test_watch_starts_on_the_latest_day(self):
        midnight_ms = (int(time.time()) // DAY - 1) * DAY * 1000
        stamped = [(midnight_ms - 1, tick("OLD", 0, 1)), (midnight_ms, tick("EARLY", DAY, 1))]
        stamped += [(midnight_ms + 5000, tick("LATE", DAY + 5, 1))]
        messages = [Message(line.encode(), milliseconds=ms) for ms, line in stamped]
        self.broker.produce_exactly(self.ticks, messages)
        run = self.start("watch", self.source, "--plain")
        self.wait_for(lambda: "EARLY" in run.log("out") and "LATE" in run.log("out"))
        self.stop(run)
        self.assertNotIn("OLD", run.log("out"))

    def test_a_refused_row_ends_a_run_that_has_nothing_more_to_send(self):
        self.broker.create(self.results, 1, "max.message.bytes=1000")
        rows = [tick("A", 0, 1, note="x" * 5000), tick("A", 5 * 3600, 2)]
        self.write("quiet.jsonl", f"{rows[0]}\n")
        self.write("gap.jsonl", "\n".join(rows))
        for job in (("cat", "quiet.jsonl", "--follow"), ("replay", "gap.jsonl", "--max-gap", "1h")):
            self.refuses(1, [self.results, "max.message.bytes"], *job, "-o", self.target)

    def test_a_lost_broker_is_waited_for_with_one_message(self):
        lines = ticks(200, step=0.01)
        self.write("in.jsonl", "".join(f"{line}\n" for line in lines[:100]))
        writer = self.start("cat", "in.jsonl", "--follow", "-o", self.source)
        reader = self.watch("--window", "1s")
        self.wait_for_windows(lines[:100], "--window", "1s")
        self.broker.script("kill")
        self.append("in.jsonl", "".join(f"{line}\n" for line in lines[100:]))
        self.wait_for(lambda: all("lost Kafka" in run.messages() for run in (writer, reader)))
        self.broker.script("start")
        self.wait_for(lambda: len(self.broker.consume(self.ticks)) >= len(lines))
        self.assertEqual(len(self.broker.consume(self.ticks)), len(lines))
        self.wait_for_windows(lines, "--window", "1s")
        for run in (writer, reader):
            self.stop(run)
            self.assert_each_outage_told_once(run)


class Checkpoints(KafkaCase):
    def test_kills_between_a_topic_and_a_file_lose_and_repeat_nothing(self):
        lines = ticks(6000)
        command = ("bars", self.source, "-o", "out.jsonl", "--checkpoint", "saved")
        for start in range(0, len(lines), 2000):
            self.broker.produce(self.ticks, lines[start : start + 2000])
            run = self.start(*command)
            time.sleep(0.8 + start / 4000)
            self.kill(run)
        self.output(*command, "--stop-at-end")
        self.assert_once(self.lines_of("out.jsonl"), self.finite(lines, "bars"))

    def test_a_kill_between_a_file_and_a_topic_loses_nothing(self):
        lines = [f'{{"n":{n}}}' for n in range(20000)]
        self.write("in.jsonl", "".join(f"{line}\n" for line in lines[:10000]))
        command = ("cat", "in.jsonl", "-o", self.target, "--checkpoint", "saved")
        run = self.start(*command, "--follow")
        self.wait_for(lambda: self.broker.consume(self.results))
        self.append("in.jsonl", "".join(f"{line}\n" for line in lines[10000:]))
        self.kill(run)
        self.start(*command, "--follow")
        self.wait_for(lambda: set(self.broker.consume(self.results)) == set(lines))

    def test_offsets_that_retention_removed_are_refused(self):
        command = ("avg", self.source, "-o", "out.csv", "--checkpoint", "saved", "--stop-at-end")
        self.broker.produce(self.ticks, ticks(10), "-p", 1)
        self.output(*command)
        self.broker.produce(self.ticks, ticks(10, start=60), "-p", 1)
        cut = {"version": 1, "partitions": [{"topic": self.ticks, "partition": 1, "offset": 15}]}
        path = self.folder / self.write("cut.json", json.dumps(cut))
        self.broker.script("tool", "DeleteRecordsCommand", "--offset-json-file", path)
        self.refuses(1, [self.ticks, "partition 1", "offset 10", "retention"], *command)


class Connecting(KafkaCase):
    def listener(self, kind):
        address = (self.broker.folder / f"{kind}.address").read_text().strip()
        return f"kafka://{address}/{self.ticks}", self.broker.folder / f"{kind}.conf"

    def test_tls_and_sasl(self):
        self.write("one.jsonl", '{"n":1}')
        for count, kind in enumerate(("tls", "sasl"), 1):
            url, config = self.listener(kind)
            self.output("cat", "one.jsonl", "-o", url, "--kafka-config", config)
            options = [word for line in config.read_text().split() for word in ("-X", line)]
            rows = self.output("cat", url, "--stop-at-end", "--to", "jsonl", *options)
            self.assertEqual(rows, '{"n":1}\n' * count)

    def test_secrets_are_never_shown_or_saved(self):
        url, config = self.listener("sasl")
        secret = config.read_text().split("sasl.password=")[1].strip()
        self.broker.produce(self.ticks, ticks(5))
        self.write("broken.conf", f"sasl.password {secret}\n")
        read = ("avg", url, "--stop-at-end", "--kafka-config")
        for status, words, command in (
            (0, "", (*read, config, "-X", "debug=all", "-o", "o.csv", "--checkpoint", "saved")),
            (1, "Authentication failed", (*read, config, "-X", f"sasl.password={secret}2")),
            (2, "broken.conf:1", (*read, "broken.conf")),
            (2, "KEY=VALUE", (*read, config, "-X", secret)),
            (2, "sasl.pasword", (*read, config, "-X", f"sasl.pasword={secret}")),
            (2, "--kafka-config", ("avg", url.replace("//", f"//tester:{secret}@"))),
        ):
            done = self.call(*command)
            self.assertEqual(done.returncode, status, done.stderr[-500:])
            self.assertIn(words, done.stderr)
            self.assertNotIn(secret, done.stderr)
        for saved in (self.folder / "saved").iterdir():
            self.assertNotIn(secret.encode(), saved.read_bytes())

    def test_settings_that_break_the_guarantee_are_refused(self):
        for setting in ("acks=1", "enable.idempotence=false", "auto.offset.reset=latest"):
            self.refuses(2, [setting.split("=")[0]], "avg", self.source, "-X", setting)

    def test_a_missing_input_topic_is_an_error_and_is_not_created(self):
        self.refuses(1, ["no topic", self.results], "avg", self.target)
        self.assertNotIn(self.results, self.broker.topics())

    def test_a_broker_that_is_not_there_is_an_error(self):
        self.write("t.jsonl", ticks(1)[0])
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            url = f"kafka://127.0.0.1:{held.getsockname()[1]}/ticks"
            self.refuses(1, ["cannot reach Kafka", "refused"], "avg", url, timeout=30)
            self.refuses(1, ["cannot reach Kafka"], "avg", "t.jsonl", "-o", url, timeout=30)
            held.listen()
            self.refuses(1, ["cannot reach Kafka"], "avg", url, timeout=30)

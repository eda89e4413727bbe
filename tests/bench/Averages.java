import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers;

/**
 * tickpipe's `avg --group` in Kafka Streams.
 *
 * <p>Averages BROKER FOLDER closed|updates COMMIT_MS [INPUT OUTPUT TICKS]... runs one job after
 * another, each until it has read TICKS, and prints the wall seconds, CPU seconds and peak MiB of
 * each.
 */
public final class Averages {
    private record Tick(long timeMs, double price) {}

    private record Sum(double total, long ticks) {
        Sum plus(Tick tick) {
            return new Sum(total + tick.price, ticks + 1);
        }

        byte[] bytes() {
            return ByteBuffer.allocate(16).putDouble(total).putLong(ticks).array();
        }

        static Sum of(byte[] bytes) {
            ByteBuffer from = ByteBuffer.wrap(bytes);
            return new Sum(from.getDouble(), from.getLong());
        }
    }

    private static final JsonFactory JSON =
            JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();
    private static final Serde<Tick> TICKS =
            Serdes.serdeFrom((topic, tick) -> null, (topic, bytes) -> parse(bytes));
    private static final Serde<Sum> SUMS =
            Serdes.serdeFrom((topic, sum) -> sum.bytes(), (topic, bytes) -> Sum.of(bytes));

    private static int number(char[] text, int from, int digits) {
        int value = 0;
        for (int i = from; i < from + digits; i++) value = value * 10 + text[i] - '0';
        return value;
    }

    /** Many times faster than Instant.parse. */
    private static long timeMs(char[] text, int at) {
        LocalDate day =
                LocalDate.of(number(text, at, 4), number(text, at + 5, 2), number(text, at + 8, 2));
        long hours = day.toEpochDay() * 24 + number(text, at + 11, 2);
        long seconds = (hours * 60 + number(text, at + 14, 2)) * 60 + number(text, at + 17, 2);
        return seconds * 1000 + number(text, at + 20, 3);
    }

    private static Tick parse(byte[] message) {
        long timeMs = 0;
        double price = 0;
        try (JsonParser json = JSON.createParser(message)) {
            json.nextToken();
            for (String name; (name = json.nextFieldName()) != null; ) {
                json.nextToken();
                if (name.equals("price")) price = json.getDoubleValue();
                if (name.equals("time"))
                    timeMs = timeMs(json.getTextCharacters(), json.getTextOffset());
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return new Tick(timeMs, price);
    }

    private static KeyValue<String, String> row(Windowed<String> window, Sum sum) {
        return KeyValue.pair(
                window.key(),
                "{\"stockid\":\"" + window.key()
                        + "\",\"window_start\":\"" + window.window().startTime()
                        + "\",\"window_end\":\"" + window.window().endTime()
                        + "\",\"avg\":" + sum.total / sum.ticks
                        + ",\"ticks\":" + sum.ticks + "}");
    }

    private static StreamsBuilder job(String input, String output, boolean closed, LongAdder read) {
        StreamsBuilder job = new StreamsBuilder();
        Consumed<String, Tick> ticks =
                Consumed.with(Serdes.String(), TICKS)
                        .withTimestampExtractor((record, last) -> ((Tick) record.value()).timeMs);
        KTable<Windowed<String>, Sum> sums =
                job.stream(input, ticks)
                        .peek((stock, tick) -> read.increment())
                        .groupByKey()
                        .windowedBy(
                                TimeWindows.ofSizeAndGrace(
                                        Duration.ofMinutes(1), Duration.ofSeconds(2)))
                        .aggregate(
                                () -> new Sum(0, 0),
                                (stock, tick, sum) -> sum.plus(tick),
                                Materialized.with(Serdes.String(), SUMS));
        // It costs less than EmitStrategy.onWindowClose, which turns the cache off.
        if (closed)
            sums = sums.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()));
        sums.toStream()
                .map(Averages::row)
                .to(output, Produced.with(Serdes.String(), Serdes.String()));
        return job;
    }

    private static Properties settings(String broker, String folder, String commitMs, String name) {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", broker);
        settings.put("application.id", name);
        settings.put("state.dir", folder);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("commit.interval.ms", commitMs);
        settings.put("dsl.store.suppliers.class", InMemoryDslStoreSuppliers.class);
        settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
        settings.put("producer.batch.size", 1 << 18);
        return settings;
    }

    private static double cpuSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
    }

    private static double peakMib() throws IOException {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.split("VmHWM:\\s*")[1].split(" ")[0]) / 1024.0;
    }

    private static void await(KafkaStreams streams, LongAdder read, long ticks) throws Exception {
        while (read.sum() < ticks) {
            if (streams.state() == KafkaStreams.State.ERROR) System.exit(1);
            Thread.sleep(10);
        }
    }

    public static void main(String[] arguments) throws Exception {
        boolean closed = arguments[2].equals("closed");
        for (int i = 4; i < arguments.length; i += 3) {
            LongAdder read = new LongAdder();
            String output = arguments[i + 1];
            var topology = job(arguments[i], output, closed, read).build();
            var settings = settings(arguments[0], arguments[1], arguments[3], output);
            try (var streams = new KafkaStreams(topology, settings)) {
                streams.start();
                await(streams, read, 1);
                long beganNs = System.nanoTime();
                double beganCpu = cpuSeconds();
                await(streams, read, Long.parseLong(arguments[i + 2]));
                double wall = (System.nanoTime() - beganNs) / 1e9;
                System.out.println(wall + " " + (cpuSeconds() - beganCpu) + " " + peakMib());
            }
        }
    }
}

#include "stream/kafka/cluster.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

enum { MAX_TOPIC_CHARS = 249 };

/* Settings that the guarantees rest on. The user may repeat `value`, and give no other. */
static const struct {
    const char *name, *value, *why;
} reserved[] = {
    {"acks", "all", "fewer can lose rows"},
    {"request.required.acks", "all", "fewer can lose rows"},
    {"enable.idempotence", "true", "a retry could repeat rows"},
    {"isolation.level", "read_committed", "rows of aborted transactions would be counted"},
    {"enable.auto.commit", "false", "offsets are saved together with the results"},
    {"auto.commit.enable", "false", "offsets are saved together with the results"},
    {"enable.auto.offset.store", "false", "offsets are saved together with the results"},
    {"auto.offset.reset", "error", "it would skip rows unseen; --offset says where to start"},
    {"enable.partition.eof", "true", "windows close when a partition is caught up"},
    {"allow.auto.create.topics", "false", "topics would get the wrong settings"},
    {"delivery.report.only.error", "true", "only failures are read"},
    {"group.id", NULL, "--group names the group"},
    {"transactional.id", NULL, "--group names the transactions"},
    {"partition.assignment.strategy", "roundrobin", "--group hands over all work at once"},
    {"group.protocol", "classic", "--group hands over all work at once"},
    {"statistics.interval.ms", NULL, "new partitions are found by the statistics"},
    {"consume.callback.max.messages", NULL, "queues are emptied whole"},
};

bool tp_topic_name_is_valid(const char *name) {
    const size_t size = strlen(name);
    return strspn(name, NAME_CHARACTERS) == size && size <= MAX_TOPIC_CHARS && size > 0 &&
           strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static bool check_topics(char **topics, tp_error *err) {
    for (char **topic = topics; *topic != NULL; topic++) {
        if (!tp_topic_name_is_valid(*topic))
            return tp_refuse(err, "%s is no topic's name: use up to %d letters, digits, . _ and -",
                             tp_quote(tp_text_of(*topic)).text, MAX_TOPIC_CHARS);
        if (g_strv_contains((const char *const *)topic + 1, *topic))
            return tp_refuse(err, "the topic %s is named twice", *topic);
    }
    return true;
}

static bool parse_url(tp_cluster *cluster, const char *url, tp_error *err) {
    if (strpbrk(url, "@?") != NULL)
        return tp_refuse(err, "a kafka:// address holds only brokers and topics; put a user, a "
                              "password or other settings in --kafka-config FILE");
    const char *brokers = url + strlen("kafka://");
    const char *slash = brokers + strspn(brokers, NAME_CHARACTERS ":,[]%");
    if (slash == brokers || *slash != '/' || slash[1] == '\0')
        return tp_refuse(err, "%s is not of the form kafka://HOST:PORT/TOPIC",
                         tp_quote(tp_text_of(url)).text);
    cluster->brokers = g_strndup(brokers, (size_t)(slash - brokers));
    cluster->topics = g_strsplit(slash + 1, ",", -1);
    return check_topics(cluster->topics, err);
}

static bool check_reserved(const char *name, const char *value, tp_error *err) {
    if (g_str_has_prefix(name, "topic.")) name += strlen("topic.");
    if (strcmp(value, "-1") == 0) value = "all";
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (strcmp(name, reserved[i].name) == 0 && g_strcmp0(value, reserved[i].value) != 0)
            return tp_refuse(err, "the Kafka setting %s cannot be changed: %s", name,
                             reserved[i].why);
    return true;
}

/* No error quotes the line, as it may hold a secret. */
static bool add_property(tp_cluster *cluster, const char *line, tp_error *err) {
    g_auto(GStrv) parts = g_strsplit(line, "=", 2);
    if (g_strv_length(parts) != 2 || !tp_topic_name_is_valid(g_strstrip(parts[0])))
        return tp_refuse(err, "a Kafka setting is written key=value");
    if (!check_reserved(parts[0], g_strstrip(parts[1]), err)) return false;
    const tp_setting setting = {g_string_chunk_insert(cluster->strings, parts[0]),
                                g_string_chunk_insert(cluster->strings, parts[1])};
    g_array_append_val(cluster->properties, setting);
    return true;
}

static bool read_config_file(tp_cluster *cluster, const char *path, tp_error *err) {
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        return tp_refuse(err, "--kafka-config: %s", failure->message);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i] != NULL; i++) {
        const char *line = g_strstrip(lines[i]);
        if (*line != '\0' && *line != '#' && !add_property(cluster, line, err))
            return tp_error_prefix(err, "%s:%zu: ", path, i + 1);
    }
    return true;
}

static bool read_properties(tp_cluster *cluster, const tp_kafka_settings *settings, tp_error *err) {
    if (settings->config_file != NULL && !read_config_file(cluster, settings->config_file, err))
        return false;
    for (char **line = settings->properties; line != NULL && *line != NULL; line++)
        if (!add_property(cluster, *line, err)) return tp_error_prefix(err, "-X: ");
    return true;
}

tp_cluster *tp_cluster_create(const char *url, const tp_kafka_settings *settings,
                              const tp_context *context, tp_error *err) {
    tp_cluster *cluster = g_new(tp_cluster, 1);
    *cluster = (tp_cluster){.context = context,
                            .properties = g_array_new(true, false, sizeof(tp_setting)),
                            .strings = g_string_chunk_new(MAX_TOPIC_CHARS)};
    if (parse_url(cluster, url, err) && read_properties(cluster, settings, err)) return cluster;
    tp_cluster_destroy(cluster);
    return NULL;
}

void tp_cluster_destroy(tp_cluster *cluster) {
    if (cluster == NULL) return;
    g_free(cluster->brokers);
    g_strfreev(cluster->topics);
    g_array_unref(cluster->properties);
    g_string_chunk_free(cluster->strings);
    g_free(cluster);
}

void tp_cluster_lose(tp_cluster *cluster, const char *why) {
    if (cluster->lost || !cluster->reached) return;
    cluster->lost = true;
    cluster->outages++;
    tp_notify(cluster->context, "lost Kafka at %s, and waiting for it: %s", cluster->brokers, why);
}

void tp_cluster_regain(tp_cluster *cluster) {
    cluster->reached = true;
    if (!cluster->lost) return;
    cluster->lost = false;
    cluster->regained_ns = tp_now_ns(cluster->context);
    tp_notify(cluster->context, "Kafka at %s is back", cluster->brokers);
}

#include <archive.h>
#include <cJSON.h>
#include <curses.h>
#include <event2/event.h>
#include <librdkafka/rdkafka.h>
#include <xxhash.h>

#include "cli/reference/reference.h"
#include "stream/core/kernel.h"

void tp_write_version(GString *out) {
    const unsigned xxhash = XXH_versionNumber();
    g_string_append_printf(out, "tickpipe %s\nkernel %s\n", TP_VERSION,
                           tp_kernel_name(tp_kernel_in_use()));
    g_string_append_printf(out, "librdkafka %s\nConcurrency Kit %s\ncJSON %s\n",
                           rd_kafka_version_str(), TP_CK_VERSION, cJSON_Version());
    g_string_append_printf(out, "GLib %u.%u.%u\n%s\nISA-L %s\n", glib_major_version,
                           glib_minor_version, glib_micro_version, archive_version_string(),
                           TP_ISAL_VERSION);
    g_string_append_printf(out, "libevent %s\n%s\nxxHash %u.%u.%u\n", event_get_version(),
                           curses_version(), xxhash / 10000, xxhash / 100 % 100, xxhash % 100);
}

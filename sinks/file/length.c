#include "sinks/file/length.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/file/disk.h"

static const char version[] = "1 ";

bool tp_length_save(tp_store *store, const char *key, uint64_t size, tp_error *err) {
    char value[32];
    g_snprintf(value, sizeof value, "%s%" PRIu64, version, size);
    return store->put(store, tp_text_of(key), tp_text_of(value), err);
}

bool tp_length_parse(tp_text value, uint64_t *size, tp_error *err) {
    g_autofree char *text = g_strndup(value.data, value.size);
    if (g_str_has_prefix(text, version) &&
        g_ascii_string_to_unsigned(text + strlen(version), 10, 0, UINT64_MAX, size, NULL))
        return true;
    return tp_fail(err, "the checkpoint's record of an output, %s, is of an unknown version",
                   tp_quote(value).text);
}

bool tp_length_restore(const char *path, uint64_t size, tp_error *err) {
    struct stat found = {0};
    const bool exists = stat(path, &found) == 0;
    if (!exists && errno != ENOENT) return tp_fail_writing(err, path);
    if ((uint64_t)found.st_size < size)
        return tp_fail(err,
                       "%s %s, but the checkpoint counts on its first %" PRIu64
                       " bytes; put it back, or remove the --checkpoint folder to start again",
                       tp_quote(tp_text_of(path)).text, exists ? "was cut short" : "is gone", size);
    return (uint64_t)found.st_size == size || truncate(path, (off_t)size) == 0 ||
           tp_fail_writing(err, path);
}

bool tp_length_extend(int fd, tp_text lines, uint64_t *size) {
    if (lines.size == 0) return true;
    const off_t end = lseek(fd, 0, SEEK_END);
    *size = (uint64_t)end + lines.size;
    if (tp_write_all(fd, lines)) return true;
    const int cause = errno;
    if (ftruncate(fd, end) == 0) errno = cause;
    return false;
}

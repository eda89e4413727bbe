/* What a path says about the rows under it. */
#pragma once

#include "stream/io/files.h"

enum { TP_MAX_RANK = (1 << 20) - 1 };

TP_INLINE bool tp_path_is_stdin(const char *path) { return g_str_equal(path, "-"); }
TP_INLINE bool tp_name_is_hidden(const char *name) { return name[0] == '.' || name[0] == '_'; }
bool tp_name_is_packed(const char *name);
bool tp_name_is_tar(const char *name);

/* For messages: with control characters and invalid UTF-8 as \xNN. Free with g_free. */
char *tp_printable(const char *text);
char *tp_path_shown(const char *path);
/* "PATH: WHAT: the text of errno". Returns false. */
bool tp_fail_path(tp_error *err, const char *path, const char *what);

/* The name of a `name=value` folder, escaped as Hive does it. Free with g_free. */
char *tp_constant_spell(const char *column, tp_text value);
/* False if `folder` is no such name. */
bool tp_constant_parse(const char *folder, tp_constant *constant);
void tp_constant_clear(const tp_constant *constant);

/* Whether filters rule out all under a `name=value` folder: this one, or any above `path`. */
bool tp_folder_is_skipped(const tp_files_setup *setup, const char *name);
bool tp_path_is_skipped(const tp_files_setup *setup, const char *path);

/* `member` is a path inside the archive at `path`, or NULL. `serial` makes the id. */
tp_input *tp_input_create(const char *path, const char *member, uint64_t serial);
void tp_input_destroy(void *input);

/* Makes `chunk` an empty one of a file or pipe. */
void tp_chunk_start(tp_chunk *chunk, const tp_files_setup *setup);

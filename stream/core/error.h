/* Errors. A function that can fail returns false or NULL and fills the caller's tp_error with
 * where it happened, what was found and what would mend it. Only cli/ prints one. */
#pragma once

#include "stream/core/text.h"

typedef enum tp_fault {
    TP_FAILED = 1,     /* Bad data or a failure; the exit status. */
    TP_WRONG_CALL = 2, /* An option is wrong or missing; the exit status. */
    TP_READER_GONE,    /* The output pipe was closed: end quietly. */
} tp_fault;

typedef struct tp_error {
    tp_fault fault;
    char message[2048];
} tp_error;

/* Each returns false. tp_fail_errno adds ": " and the text of errno. */
bool tp_fail(tp_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool tp_fail_errno(tp_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool tp_refuse(tp_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts text, such as the place, in front of the message that is there. */
bool tp_error_prefix(tp_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts a row's place in front: its line or, in a partition other than -1, its offset. */
bool tp_error_place(tp_error *err, const char *input, int32_t partition, int64_t place);

/* Users' text for a message: in quotes, cut if long, with control characters and invalid UTF-8
 * written as \xNN. Use as tp_quote(text).text within one call. */
typedef struct tp_quoted {
    char text[160];
} tp_quoted;
tp_quoted tp_quote(tp_text text);

/* The places that a run reads and writes: stdout, files, folders and topics. */
#pragma once

#include "cli/options/request.h"
#include "stream/kafka/cluster.h"

/* What follows the brokers in kafka://HOST:PORT/TOPIC. */
const char *tp_topics_of(const char *place);
bool tp_is_stdout(const char *place);
/* Stdout, a pipe or a device: what is written there cannot be taken back. */
bool tp_is_stream(const char *place);

/* The inputs that are not topics. Ends with NULL; free the array alone, with g_free. */
char **tp_file_inputs(const tp_request *request);
/* Whether the inputs are certain to share one header and layout. */
bool tp_inputs_are_one(const tp_request *request);

/* Where a live run's rejects go unless --rejects says, or NULL for stderr. Free with g_free. */
char *tp_default_rejects(const tp_request *request);

/* Refuses a run that would write one place twice, or write what it reads. `rejects` may be NULL. */
TP_NODISCARD bool tp_places_check(const tp_request *request, const char *rejects, tp_error *err);

/* --group: a live run from topics to topics, exactly once and over any number of instances.
 *
 * A job is cut into a fixed number of shares, which Kafka's consumer group deals out. A share is
 * some input partitions, and a partition each of NAME.shuffle and NAME.state. The sender decodes
 * the input and sends each row to the share of its key; each share runs the ordinary operators on
 * what it is sent. Rows, results, state and positions are committed in one transaction. */
#pragma once

#include "stream/engine/engine.h"
#include "stream/kafka/consumer.h"
#include "stream/kafka/producer.h"

/* Makes what a share needs of its own. The group destroys it. */
typedef struct tp_group_factory {
    /* `shares` is how many this instance runs, and so divide its memory. */
    tp_operator *(*new_operator)(void *state, size_t task, uint32_t shares, tp_error *err);
    tp_sink *(*new_sink)(void *state, size_t task, tp_producer *producer, tp_error *err);
    tp_sink *(*new_rejects)(void *state, tp_producer *producer, tp_error *err);
    void *state;
} tp_group_factory;

typedef struct tp_group_setup {
    /* Without a source or sinks. Its operators are only asked for their needs. Its ledgers become
     * the sums over this instance's shares, since the job began. */
    tp_run *run;
    tp_consumer_setup input;
    const char *output_url;  /* Any output: the job lives on that cluster. */
    const char *fingerprint; /* A line "name=value" for each setting that state depends on. */
    const bool *by_key;      /* For each task: whether keys are independent of each other. */
    tp_group_factory factory;
} tp_group_setup;

/* Runs until a stop is requested or, under --stop-at-end, the input ends. */
TP_NODISCARD bool tp_group_run(const tp_group_setup *setup, tp_error *err);

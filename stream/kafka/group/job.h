/* What all instances of a group have in common: its topics, and the facts that they agree on. The
 * facts, such as the settings, are in the state topic's last partition, where the first to write
 * one has it. */
#pragma once

#include "stream/kafka/group/byte_map.h"
#include "stream/kafka/group/group.h"

typedef struct tp_group_job {
    const tp_group_setup *setup;
    const char *name;
    tp_cluster *cluster, *input_cluster;
    tp_producer *producer; /* Outside any transaction. */
    char *shuffle_topic, *state_topic;
    uint32_t share_count;
    tp_byte_map facts;
    rd_kafka_queue_t *trim_answers;
    bool trim_refused;
} tp_group_job;

/* Creates the topics that are missing, and reads the facts. Close it even if this fails. */
TP_NODISCARD bool tp_group_job_open(tp_group_job *job, const tp_group_setup *setup, tp_error *err);
void tp_group_job_close(tp_group_job *job);

/* Reads the facts again, and refuses settings that are not the job's. */
TP_NODISCARD bool tp_group_job_check(tp_group_job *job, tp_error *err);
/* Proposes these facts, and this instance's settings. Afterwards `facts` has a value
 * for each, which may be another instance's. */
TP_NODISCARD bool tp_group_job_agree(tp_group_job *job, const tp_byte_map *proposals,
                                     tp_error *err);

/* Has Kafka delete the shuffle topic up to these offsets, without waiting. */
void tp_group_job_trim(tp_group_job *job, const tp_partitions *offsets);

/* What stands in front of a tag to say whose it is. The first groups get a code of two bytes, so
 * that most keys stay short enough to lie in their table. The others have their text, as
 * tp_sort_key_add_text gives it, which never starts as a code does.
 * Threads: any may prefix at once; the rest is for when they are done. */
#pragma once

#include <pthread.h>

#include "operators/tags/split.h"
#include "stream/core/keys.h"

/* Starts zeroed, and then needs tp_tag_groups_init. */
typedef struct tp_tag_groups {
    pthread_rwlock_t lock;
    tp_keys coded;
} tp_tag_groups;

void tp_tag_groups_init(tp_tag_groups *groups);
void tp_tag_groups_free(tp_tag_groups *groups);

/* Gives each row's group its code, or TP_NO_KEY. */
void tp_tag_groups_code(tp_tag_groups *groups, const tp_batch *batch, uint32_t *codes);
/* Turns tags into keys, which lie in `text`. */
void tp_tag_groups_prefix(tp_tag_list *list, const tp_batch *batch, const uint32_t *codes,
                          tp_buffer *text);

/* For these two, `groups` is NULL without --key. The size of a key's prefix: */
size_t tp_tag_prefix_size(const tp_tag_groups *groups, const char *key);
/* A key's group, which may be put in `space`: that has room for the longest. */
tp_cell tp_tag_group_of(const tp_tag_groups *groups, const char *key, char *space);

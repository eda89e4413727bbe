#include "stream/kafka/group/layouts.h"

#define PREFIX "intake/"

struct tp_layouts {
    tp_store store;
    tp_tenure *tenure;
    tp_store **stores;
    tp_byte_map known, proposals;
};

static bool put(tp_store *store, tp_text key, tp_text value, tp_error *err) {
    tp_layouts *self = (tp_layouts *)store;
    const tp_text before = tp_byte_map_get(&self->known, key);
    if (tp_text_equal(before, value)) return true;
    if (before.data == NULL) tp_byte_map_put(&self->proposals, key, value);
    tp_byte_map_put(&self->known, key, value);
    for (uint32_t i = 0; i < self->tenure->job->share_count; i++)
        if (self->stores[i] != NULL && !self->stores[i]->put(self->stores[i], key, value, err))
            return false;
    return true;
}

static bool each(tp_store *store, tp_text prefix, tp_store_visit *visit, void *state,
                 tp_error *err) {
    return tp_byte_map_each(&((tp_layouts *)store)->known, prefix, visit, state, err);
}

tp_layouts *tp_layouts_create(tp_tenure *tenure, tp_store **stores) {
    tp_layouts *layouts = g_new(tp_layouts, 1);
    *layouts = (tp_layouts){.store = {put, each}, .tenure = tenure, .stores = stores};
    return layouts;
}

void tp_layouts_destroy(tp_layouts *layouts) {
    tp_byte_map_clear(&layouts->known);
    tp_byte_map_clear(&layouts->proposals);
    g_free(layouts);
}

static bool learn(void *known, tp_text rest, tp_text value, G_GNUC_UNUSED tp_error *err) {
    g_autoptr(GString) key =
        g_string_append_len(g_string_new(PREFIX), rest.data, (gssize)rest.size);
    tp_byte_map_put(known, (tp_text){key->str, key->len}, value);
    return true;
}

bool tp_layouts_load(tp_layouts *layouts, tp_intake *intake, tp_error *err) {
    const tp_group_job *job = layouts->tenure->job;
    bool ok = tp_byte_map_each(&job->facts, tp_text_of(PREFIX), learn, &layouts->known, err);
    for (uint32_t i = job->share_count; ok && i-- > 0;) {
        tp_store *store = layouts->stores[i];
        ok = store == NULL || store->each(store, tp_text_of(PREFIX), learn, &layouts->known, err);
    }
    tp_store_scope scope;
    return ok && tp_intake_load(intake, tp_store_scoped(&scope, &layouts->store, PREFIX), err);
}

static bool check_agreed(void *state, tp_text key, tp_text value, tp_error *err) {
    tp_tenure *tenure = state;
    tenure->outvoted = !tp_text_equal(tp_byte_map_get(&tenure->job->facts, key), value);
    return !tenure->outvoted || tp_fail(err, "another instance has learned another layout");
}

bool tp_layouts_save(tp_layouts *layouts, tp_intake *intake, tp_error *err) {
    tp_store_scope scope;
    if (!tp_intake_save(intake, tp_store_scoped(&scope, &layouts->store, PREFIX), err))
        return false;
    if (tp_byte_map_is_empty(&layouts->proposals)) return true;
    const bool ok =
        tp_group_job_agree(layouts->tenure->job, &layouts->proposals, err) &&
        tp_byte_map_each(&layouts->proposals, tp_text_of(""), check_agreed, layouts->tenure, err);
    tp_byte_map_clear(&layouts->proposals);
    return ok;
}

#include "operators/dedup/wrapper.h"

#include "operators/operators.h"

bool tp_wrapper_pass(tp_wrapper *wrapper, unsigned lane, tp_batch *batch, const uint16_t *kept,
                     uint32_t count, tp_output *out, tp_error *err) {
    tp_batch_keep(batch, &wrapper->op.needs, kept, count);
    if (wrapper->hides_key) {
        batch->key_name = tp_text_of("");
        for (uint32_t row = 0; row < count; row++) batch->key[row] = TP_EMPTY_CELL;
    }
    return wrapper->inner->type->add(wrapper->inner, lane, batch, out, err) &&
           tp_output_drain(out, err);
}

bool tp_wrapper_start(tp_operator *op, tp_output *out, tp_error *err) {
    tp_operator *inner = ((tp_wrapper *)op)->inner;
    return inner->type->start == NULL || inner->type->start(inner, out, err);
}

tp_operator *tp_dedup_wrap(tp_operator *inner, const tp_operator_setup *setup,
                           G_GNUC_UNUSED tp_error *err) {
    tp_wrapper wrapper = {.op.needs = inner->needs,
                          .inner = inner,
                          .hides_key = inner->needs.key == TP_IF_GIVEN &&
                                       setup->view->roles[TP_ROLE_KEY] == NULL};
    tp_needs *needs = &wrapper.op.needs;
    needs->id = true;
    needs->place |= setup->live;
    needs->time_unless_dated = false;
    needs->key = MAX(needs->key, TP_IF_FOUND);
    /* A live run can forget an id only by its time. */
    needs->time = MAX(needs->time, setup->live ? TP_REQUIRED : TP_IF_FOUND);
    return setup->live ? tp_live_dedup_create(&wrapper, setup)
                       : tp_finite_dedup_create(&wrapper, setup);
}

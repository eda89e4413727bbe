/* The words for what is wrong with a row. */
#pragma once

#include "stream/decode/page.h"

void tp_explain_flaw(const tp_page *page, const tp_frame *frame, uint32_t record, tp_flaw_kind kind,
                     tp_error *reason);
void tp_explain_number(tp_role role, tp_cell cell, const tp_number_rules *rules, tp_error *reason);

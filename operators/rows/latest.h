/* cat --latest: from the rows of a live run, those that a finite run would have written. */
#pragma once

#include "stream/core/operator.h"

tp_operator_create tp_latest_create;

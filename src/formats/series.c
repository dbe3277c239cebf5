// SPDX-License-Identifier: Apache-2.0
// series.c - names the states in a file, and the process that they share.
#include "formats/series.h"

#include <inttypes.h>

#include "base/buffer.h"

tp_error *tp_series_add_state(const tp_read_context *reader, tp_bytes file, tp_builder *into, const char *what,
                              int64_t number)
{
    TP_AUTO_BUFFER text = {0};
    tp_string_id process = tp_builder_input(into)->process;
    if (process) {
        TP_TRY(tp_builder_add_input(into));
    } else {
        // These files do not name their process, so their content stands for it.
        tp_printf(&text, "file %016" PRIx64, tp_hash_bytes(file.data, file.size, 0));
        TP_TRY(tp_buffer_finish(&text));
        TP_TRY(tp_builder_string(into, tp_buffer_str(&text), &process));
    }
    tp_input *state = tp_builder_input(into);
    state->process = process;
    state->state_number = number;
    state->has_subtotals = true;
    text.size = 0;
    tp_printf(&text, "%s (%s %" PRId64 ")", reader->name, what, number);
    TP_TRY(tp_buffer_finish(&text));
    return tp_builder_string(into, tp_buffer_str(&text), &state->name);
}

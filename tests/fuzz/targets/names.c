// SPDX-License-Identifier: Apache-2.0
// names.c - a name to demangle in every mode or, if it has several lines, the text of kallsyms.
#include "object/demangle.h"
#include "support/symbols.h"

static tp_error *read_kallsyms(tp_str text)
{
    tp_symbols *symbols = NULL;
    TP_TRY(tp_symbols_from_kallsyms(&fuzz_context, text, &symbols));
    tp_error *error = fuzz_symbols(symbols);
    tp_symbols_free(symbols);
    return error;
}

tp_error *fuzz_target(tp_bytes input)
{
    tp_str text = tp_bytes_as_str(input);
    if (tp_str_contains(text, "\n"))
        return read_kallsyms(text);
    for (tp_demangle_mode mode = TP_DEMANGLE_SHORT; mode <= TP_DEMANGLE_GNU; mode++) {
        TP_AUTO_BUFFER name = {0};
        tp_demangle(text, mode, &name);
        TP_TRY(tp_buffer_finish(&name));
    }
    return NULL;
}

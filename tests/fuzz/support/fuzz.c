// SPDX-License-Identifier: Apache-2.0
#include "support/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "base/path.h"
#include "support/sandbox.h"

#define MARKER "\n@@"

static void read_warning(void *listener, const char *message)
{
    (void)listener;
    fuzz_touch_string(message);
}

const tp_context fuzz_context = {
    .limits = {.decompressed_size = 1 << 20,
               .stack_depth = 100000,
               .inline_depth = 1024,
               .name_length = 1 << 20,
               .nesting = 256,
               .request_size = 1 << 20},
    .threads = 1,
    .warn = read_warning,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sandbox_enter();
    tp_error *error = fuzz_target((tp_bytes){data, size});
    sandbox_leave();
    if (error && error->kind == TP_ERR_NOMEM)
        fuzz_fail("a small input used up the memory", error->message);
    tp_error_free(error);
    return 0;
}

void fuzz_fail(const char *problem, const char *detail)
{
    fprintf(stderr, "SUMMARY: %s: %s\n", problem, detail);
    sandbox_leave();
    abort();
}

void fuzz_touch(tp_bytes bytes)
{
    const void *volatile found = bytes.size ? memrchr(bytes.data, 0, bytes.size) : NULL;
    (void)found;
}

void fuzz_touch_string(const char *text)
{
    volatile size_t size = strlen(text);
    (void)size;
}

tp_bytes fuzz_first_part(tp_bytes *rest)
{
    tp_str text = tp_bytes_as_str(*rest);
    size_t size = tp_str_find(text, TP_STR(MARKER));
    *rest = tp_str_as_bytes(tp_str_skip(text, size));
    return tp_str_as_bytes(tp_str_head(text, size));
}

bool fuzz_next_part(tp_bytes *rest, fuzz_part *part)
{
    tp_str text = tp_bytes_as_str(*rest), name;
    if (!tp_str_eat(&text, MARKER) || !tp_str_cut(text, "\n", &name, &text))
        return false;
    snprintf(part->name, sizeof part->name, "%.*s", TP_STR_ARGS(tp_path_base(name)));
    *rest = tp_str_as_bytes(text);
    part->bytes = fuzz_first_part(rest);
    return true;
}

tp_error *fuzz_save(const char *name, tp_bytes bytes)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return tp_error_errno("%s", name);
    tp_error *error = tp_write_all(fd, bytes);
    close(fd);
    return error;
}

tp_error *fuzz_save_parts(tp_bytes rest)
{
    for (fuzz_part part; fuzz_next_part(&rest, &part);)
        TP_TRY(fuzz_save(part.name, part.bytes));
    return NULL;
}

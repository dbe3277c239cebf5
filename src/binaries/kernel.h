// SPDX-License-Identifier: Apache-2.0
// kernel.h - what is particular to the Linux kernel, its modules and its vDSO.
#pragma once

#include "binaries/biases.h"
#include "binaries/binaries.h"

// The bias of a kernel, whose region starts at a symbol. `path` is the recorded one, which may name that symbol.
// `symbols` and `object` may be NULL.
bool tp_kernel_bias(const tp_region *region, const char *path, const tp_symbols *symbols, const tp_object *object,
                    uint64_t *bias);

// Whether the table has the kernel's code exactly where the region does.
bool tp_kallsyms_span_region(const tp_symbols *kallsyms, const tp_region *region);

// Whether the region ends near the table's end of code, but not at it, which marks the table as another kernel's.
bool tp_kallsyms_end_elsewhere(const tp_symbols *kallsyms, const tp_region *region, uint64_t bias);

// "ext4" for "[ext4]" or ".../ext4.ko.xz".
tp_str tp_module_name(const char *path);

// Whether the table has the module's first symbol where the region starts.
TP_MUST_USE tp_error *tp_kallsyms_place_module(const tp_symbols *kallsyms, const tp_region *region, tp_str module,
                                               bool *out);

TP_MUST_USE tp_error *tp_is_running_kernel(const tp_context *context, const char *build_id, bool *out);

// This process's vDSO; empty if it has none.
tp_bytes tp_own_vdso(void);

// A kernel is built with its vDSO. So if the kernel with `kernel_build_id` is running, and the range can be that of a
// vDSO like this process's, *id is that vDSO's build id. Otherwise it is empty. It lives as long as the cache.
TP_MUST_USE tp_error *tp_vouched_vdso_id(tp_binaries *binaries, const tp_context *context, const char *kernel_build_id,
                                         uint64_t start, uint64_t limit, const char **id);

// The name under which the cache holds tp_own_vdso().
#define TP_OWN_VDSO_NAME "this machine's [vdso]"

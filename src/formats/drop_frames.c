// SPDX-License-Identifier: Apache-2.0
// drop_frames.c - the frames that formats without a drop_frames field leave out by default.
#include "formats/drop_frames.h"

#include "base/buffer.h"

// pprof: -proto saves these patterns, so they are spelled as pprof spells them.
#define PROFILER "ProfileData::Add|ProfileData::prof_handler|CpuProfiler::prof_handler|__pthread_sighandler|__restore"

#define C_ALLOCATOR "calloc|cfree|malloc|free|memalign|do_memalign|(__)?posix_memalign|pvalloc|valloc|realloc"
#define TCMALLOC                                                                                            \
    "tcmalloc::.*|tc_calloc|tc_cfree|tc_malloc|tc_free|tc_memalign|tc_posix_memalign|tc_pvalloc|tc_valloc|" \
    "tc_realloc|tc_new|tc_delete|tc_newarray|tc_deletearray|tc_new_nothrow|tc_newarray_nothrow"
#define MACOS_ZONES                                                                                      \
    "malloc_zone_malloc|malloc_zone_calloc|malloc_zone_valloc|malloc_zone_realloc|malloc_zone_memalign|" \
    "malloc_zone_free"
#define GO_RUNTIME "runtime\\..*"
#define GO_CALLERS "runtime\\.panic|runtime\\.reflectcall|runtime\\.call[0-9]*"
#define OTHER_ALLOCATORS                                                                                     \
    "BaseArena::.*|(::)?do_malloc_no_errno|(::)?do_malloc_pages|(::)?do_malloc|DoSampledAllocation|"         \
    "MallocedMemBlock::MallocedMemBlock|_M_allocate|__builtin_(vec_)?delete|__builtin_(vec_)?new|"           \
    "__gnu_cxx::new_allocator::allocate|__libc_malloc|__malloc_alloc_template::allocate|allocate|cpp_alloc|" \
    "operator new(\\[\\])?|simple_alloc::allocate"

#define LOCKS                                                                                       \
    "RecordLockProfileData|(base::)?RecordLockProfileData.*|(base::)?SubmitMutexProfileData.*|"     \
    "(base::)?SubmitSpinLockProfileData.*|(base::Mutex::)?AwaitCommon.*|(base::Mutex::)?Unlock.*|"  \
    "(base::Mutex::)?UnlockSlow.*|(base::Mutex::)?ReaderUnlock.*|(base::MutexLock::)?~MutexLock.*|" \
    "(Mutex::)?AwaitCommon.*|(Mutex::)?Unlock.*|(Mutex::)?UnlockSlow.*|(Mutex::)?ReaderUnlock.*|"   \
    "(MutexLock::)?~MutexLock.*|(SpinLock::)?Unlock.*|(SpinLock::)?SlowUnlock.*|(SpinLockHolder::)?~SpinLockHolder.*"

// A match takes all that it calls with it, so only names that surely belong to jemalloc are listed: its entry
// points, bare or with a prefix such as je_, and the internal functions that remain when those make a tail call.
#define JEMALLOC_PREFIX "((\\w*_)?(je|jet|rjem|jemalloc)_)?"
#define JEMALLOC_ENTRIES                                                                                   \
    "malloc|calloc|realloc|reallocarray|posix_memalign|aligned_alloc|memalign|valloc|pvalloc|[mrx]allocx|" \
    "smallocx_[0-9a-f]+"
#define JEMALLOC_INSIDES                                                                                    \
    "malloc_default|imalloc(_body|_fastpath|_sample)?|do_rallocx|do_realloc_nonnull_zero|i[rx]allocx_prof|" \
    "prof_(alloc_prep|backtrace|backtrace_impl|tctx_create)"
#define JEMALLOC                                                                                          \
    JEMALLOC_PREFIX "(" JEMALLOC_ENTRIES "|" JEMALLOC_INSIDES ")(\\.(cold|part|isra|constprop|llvm).*)?|" \
                    "operator new(\\[\\])?|(void\\* )?(newImpl|fallback_impl|fallbackNewImpl|alignedNewImpl)(<.*)?"

// The entry points of MemProf's runtime under any alias, for when reading could not remove its frames.
#define MEMPROF                                                                                                \
    "(_+interceptor_(trampoline_)?|__libc_)?(malloc|calloc|realloc|reallocarray|posix_memalign|aligned_alloc|" \
    "memalign|valloc|pvalloc|_*strn?dup|wcsdup)|operator new(\\[\\])?"

// What a program calls to allocate, for tools that record from there on: in C, C++ and Rust.
#define ENTRY_POINTS                                                                                         \
    "malloc|calloc|realloc|reallocarray|posix_memalign|aligned_alloc|memalign|valloc|operator new(\\[\\])?|" \
    "(__rustc::)?_*(rust|rdl|rg)_(alloc|alloc_zeroed|realloc)|<dhat::.*GlobalAlloc>::.*"

tp_error *tp_set_drop_frames(tp_builder *into, tp_drop_rule rule)
{
    static const struct {
        const char *drop, *keep;
    } rules[] = {
        [TP_DROP_PROFILER] = {PROFILER, ""},
        [TP_DROP_ALLOCATOR] = {C_ALLOCATOR "|" TCMALLOC "|" MACOS_ZONES "|" GO_RUNTIME "|" OTHER_ALLOCATORS,
                               GO_CALLERS},
        [TP_DROP_JEMALLOC] = {JEMALLOC, ""},
        [TP_DROP_MEMPROF] = {MEMPROF, ""},
        [TP_DROP_LOCKS] = {LOCKS, ""},
        [TP_DROP_ENTRY_POINTS] = {ENTRY_POINTS, ""},
    };
    TP_TRY(tp_builder_string(into, tp_str_of(rules[rule].drop), &into->profile->drop_frames));
    return tp_builder_string(into, tp_str_of(rules[rule].keep), &into->profile->keep_frames);
}

tp_error *tp_drop_jemalloc_entries(tp_builder *into, tp_str prefix)
{
    TP_AUTO_BUFFER pattern = {0};
    tp_put(&pattern, tp_profile_string(into->profile, into->profile->drop_frames));
    tp_printf(&pattern, "|%.*s(" JEMALLOC_ENTRIES ")", TP_STR_ARGS(prefix));
    TP_TRY(tp_buffer_finish(&pattern));
    return tp_builder_string(into, tp_buffer_str(&pattern), &into->profile->drop_frames);
}

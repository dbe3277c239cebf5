// SPDX-License-Identifier: Apache-2.0
// section_cache.c - reads and writes the entries of the section cache.
//
// An entry is one file: what a section inflates to, for .debug_info the index of its functions, and then a seal. Its
// name is a hash of the two ends of the compressed bytes, so a miss costs next to nothing. The name proves nothing. The
// seal is a hash of the whole entry and of all the bytes that it was made from, and is checked at every use, so an
// entry that is damaged, cut short by a crash or made from other bytes is only a miss. No failure of the cache is an
// error.
//
// Writing adds about half to a run's CPU time, and many binaries are read only once. So the first run merely notes
// that it has seen a section. In the next, a child process writes when the object is closed, and nothing waits for it.
// Writers take turns under a lock. An entry gets its name once it is whole, and is never changed.
#include "cli/section_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/compare.h"
#include "base/output.h"
#include "base/parallel.h"
#include "cli/cache_folder.h"
#include "object/dwarf/dwarf.h"
#include "object/section_store.h"

enum {
    LEAST_SECTION = 256 << 10, // inflated bytes that repay a file
    LEAST_OBJECT = 4 << 20,    // inflated bytes that repay a process
    END_SIZE = 4 << 10,        // of each end of the compressed bytes, for the name
    CHUNK_SIZE = 4 << 20,      // hashed by one task
    SEEN_SLOTS = 16 << 10,
    WRITER_SECONDS = 120,
    WRITER_NICENESS = 10,
};

static const char lock_name[] = ".lock", partial_name[] = ".partial", seen_name[] = ".seen";

// Set once, before any thread starts.
static tp_cache_folder folder;
static struct timespec started;

typedef struct {
    uint64_t salt; // random, so that nobody can craft a section that has the hash of another
    uint64_t hash;
} seal;

typedef struct {
    char text[24];
} entry_name;

static uint64_t key_of(const tp_section *section)
{
    tp_bytes stored = section->stored;
    size_t end_size = TP_MIN(stored.size, (size_t)END_SIZE);
    const uint64_t facts[] = {TP_SECTION_INDEX_VERSION,
                              section->compression,
                              section->size,
                              stored.size,
                              XXH3_64bits(stored.data, end_size),
                              XXH3_64bits(stored.data + stored.size - end_size, end_size)};
    return XXH3_64bits(facts, sizeof facts);
}

static entry_name name_of(const tp_section *section)
{
    entry_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, key_of(section));
    return name;
}

static bool has_index(const tp_section *section)
{
    return strcmp(section->name, ".debug_info") == 0;
}

enum { STORED, STORED_ABBREVIATIONS, INFLATED, INDEX, PART_COUNT };

typedef struct {
    tp_bytes parts[PART_COUNT];
    uint64_t salt;
    _Atomic uint64_t sum;
} hashing;

static size_t chunk_count(tp_bytes bytes)
{
    return (bytes.size + CHUNK_SIZE - 1) / CHUNK_SIZE;
}

static tp_error *hash_chunk(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    hashing *work = shared;
    const tp_bytes *part = work->parts;
    size_t chunk = index;
    for (; chunk >= chunk_count(*part); part++)
        chunk -= chunk_count(*part);
    size_t start = chunk * CHUNK_SIZE, size = TP_MIN(part->size - start, (size_t)CHUNK_SIZE);
    work->sum += XXH3_64bits_withSeed(part->data + start, size, work->salt + index);
    return NULL;
}

// Start with the parts INFLATED and INDEX, and the salt.
static tp_error *hash_entry(const tp_context *context, const tp_object *object, const tp_section *section,
                            hashing *work)
{
    const tp_section *abbreviations = has_index(section) ? tp_object_section(object, ".debug_abbrev") : NULL;
    work->parts[STORED] = section->stored;
    work->parts[STORED_ABBREVIATIONS] = abbreviations ? abbreviations->stored : (tp_bytes){0};
    work->sum = TP_SECTION_INDEX_VERSION;
    size_t count = 0;
    for (size_t i = 0; i < PART_COUNT; i++)
        count += chunk_count(work->parts[i]);
    return tp_parallel_for(context, count, hash_chunk, work);
}

static void close_if_open(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static tp_error *find(const tp_context *context, const tp_object *object, const tp_section *section, tp_blob *out)
{
    TP_CLEANUP(close_if_open) int folder_fd = section->size >= LEAST_SECTION ? tp_cache_folder_open(&folder) : -1;
    if (folder_fd < 0)
        return NULL;
    entry_name name = name_of(section);
    TP_CLEANUP(close_if_open) int fd = openat(folder_fd, name.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    seal written;
    off_t size = lseek(fd, -(off_t)sizeof written, SEEK_END);
    if (size >= (off_t)section->size && read(fd, &written, sizeof written) == sizeof written) {
        uint8_t *data = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (data == MAP_FAILED)
            return NULL;
        TP_AUTO_BLOB entry = {.bytes = {data, (size_t)size}, .kind = TP_BLOB_MAPPED};
        hashing found = {.salt = written.salt};
        found.parts[INFLATED] = (tp_bytes){data, section->size};
        found.parts[INDEX] = (tp_bytes){data + section->size, (size_t)size - section->size};
        TP_TRY(hash_entry(context, object, section, &found));
        if (found.sum == written.hash) {
            futimens(fd, NULL); // the time of its last use
            *out = entry;
            entry = (tp_blob){0};
            return NULL;
        }
    }
    unlinkat(folder_fd, name.text, 0);
    return NULL;
}

// A mapping follows its file. If that was overwritten during this run, the compressed bytes that a seal would cover
// are not those that were inflated.
static bool is_unchanged(const tp_object *object)
{
    struct stat status;
    if (stat(object->path, &status) || status.st_dev != object->identity.device ||
        status.st_ino != object->identity.inode)
        return false;
    struct timespec changed = status.st_ctim;
    return changed.tv_sec != started.tv_sec ? changed.tv_sec < started.tv_sec : changed.tv_nsec < started.tv_nsec;
}

static const tp_context writer_context = {.limits = TP_DEFAULT_LIMITS, .threads = 1};

static tp_error *write_sealed(int fd, const tp_object *object, const tp_section *section, hashing *entry)
{
    if (getrandom(&entry->salt, sizeof entry->salt, 0) != sizeof entry->salt)
        return tp_error_errno("getrandom");
    TP_TRY(hash_entry(&writer_context, object, section, entry));
    TP_TRY(tp_write_all(fd, entry->parts[INFLATED]));
    TP_TRY(tp_write_all(fd, entry->parts[INDEX]));
    seal made = {entry->salt, entry->sum};
    return tp_write_all(fd, (tp_bytes){(const uint8_t *)&made, sizeof made});
}

// Empty if none can be made.
static tp_bytes make_index(const tp_object *object, tp_u64_vec *index)
{
    tp_error *error = tp_dwarf_index_functions(&writer_context, object, index);
    tp_bytes bytes = {(const uint8_t *)index->items, error ? 0 : index->count * sizeof *index->items};
    tp_error_free(error);
    return bytes;
}

static void write_entry(int folder_fd, const tp_object *object, const tp_section *section, tp_bytes inflated)
{
    entry_name name = name_of(section);
    if (faccessat(folder_fd, name.text, F_OK, 0) == 0)
        return;
    TP_AUTO_FREE tp_u64_vec index = {0};
    hashing entry = {.parts[INFLATED] = inflated};
    if (has_index(section))
        entry.parts[INDEX] = make_index(object, &index);
    if (!tp_cache_folder_make_room(&folder, folder_fd, inflated.size + entry.parts[INDEX].size + sizeof(seal)))
        return;
    int fd = openat(folder_fd, partial_name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return;
    tp_error *error = write_sealed(fd, object, section, &entry);
    if (close(fd) || error || !is_unchanged(object) || renameat(folder_fd, partial_name, folder_fd, name.text))
        unlinkat(folder_fd, partial_name, 0);
    tp_error_free(error);
}

static tp_bytes worth_keeping(const tp_object *object, const tp_section *section)
{
    tp_bytes inflated = tp_section_newly_inflated(object, section);
    return inflated.size >= LEAST_SECTION ? inflated : (tp_bytes){0};
}

static int open_bookkeeping(int folder_fd, const char *name)
{
    return folder_fd < 0 ? -1 : openat(folder_fd, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

// Notes the sections in a table of fixed size, and tells whether an earlier run had noted one.
static bool note_as_seen(const tp_object *object)
{
    TP_CLEANUP(close_if_open) int folder_fd = tp_cache_folder_make(&folder) ? tp_cache_folder_open(&folder) : -1;
    TP_CLEANUP(close_if_open) int fd = open_bookkeeping(folder_fd, seen_name);
    for (size_t i = 0; fd >= 0 && i < object->section_count; i++) {
        if (!worth_keeping(object, &object->sections[i]).size)
            continue;
        uint64_t key = key_of(&object->sections[i]), noted;
        off_t slot = (off_t)(key % SEEN_SLOTS * sizeof key);
        if (pread(fd, &noted, sizeof noted, slot) == sizeof noted && noted == key)
            return true;
        if (pwrite(fd, &key, sizeof key, slot) != sizeof key)
            break;
    }
    return false;
}

static void write_entries(const tp_object *object)
{
    int folder_fd = tp_cache_folder_open(&folder), lock = open_bookkeeping(folder_fd, lock_name);
    if (lock < 0 || flock(lock, LOCK_EX))
        return;
    unlinkat(folder_fd, partial_name, 0); // of a writer that was killed
    for (size_t i = 0; i < object->section_count; i++) {
        tp_bytes inflated = worth_keeping(object, &object->sections[i]);
        if (inflated.size)
            write_entry(folder_fd, object, &object->sections[i], inflated);
    }
}

// The writer keeps no pipe of its parent open, runs none of its signal handlers, and ends even if the disk hangs.
static void become_writer(void)
{
    closefrom(0);
    static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM};
    for (size_t i = 0; i < TP_COUNT_OF(ending_signals); i++)
        signal(ending_signals[i], SIG_DFL);
    alarm(WRITER_SECONDS);
    setpriority(PRIO_PROCESS, 0, WRITER_NICENESS);
}

static void keep(const tp_object *object)
{
    uint64_t size = 0;
    for (size_t i = 0; i < object->section_count; i++)
        size += worth_keeping(object, &object->sections[i]).size;
    if (size < LEAST_OBJECT || !note_as_seen(object) || !is_unchanged(object) || fork() != 0)
        return;
    become_writer();
    write_entries(object);
    _exit(0);
}

void tp_section_cache_start(void)
{
    static const tp_section_store store = {find, keep};
    clock_gettime(CLOCK_REALTIME_COARSE, &started); // the clock of a file's times
    if (tp_cache_folder_locate(&folder))
        tp_set_section_store(&store);
}

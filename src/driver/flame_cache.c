// SPDX-License-Identifier: Apache-2.0
// flame_cache.c - a short list of flames, each freed when its last user lets go.
#include "driver/flame_cache.h"

#include "report/flamegraph.h"

void tp_cached_flame_release(tp_cached_flame **flame)
{
    tp_cached_flame *entry = *flame;
    *flame = NULL;
    if (!entry || atomic_fetch_sub(&entry->users, 1) > 1)
        return;
    tp_changed_frames_free(&entry->changed);
    tp_chart_free(&entry->chart);
    tp_flame_free(&entry->flame);
    tp_view_close(&entry->view);
    tp_job_end(&entry->job);
    tp_buffer_free(&entry->key);
    free(entry);
}

// Returns, with one more user, the entry that has the key, or else `fresh`, which may be NULL. It becomes the first.
static tp_cached_flame *find_or_add(tp_flame_cache *cache, tp_str key, tp_cached_flame *fresh)
{
    pthread_mutex_lock(&cache->lock);
    size_t at = 0;
    while (at < TP_FLAME_CACHE_SIZE &&
           !(cache->recent[at] && tp_str_equal(tp_buffer_str(&cache->recent[at]->key), key)))
        at++;
    tp_cached_flame *found = at < TP_FLAME_CACHE_SIZE ? cache->recent[at] : fresh, *evicted = NULL;
    if (found) {
        if (at == TP_FLAME_CACHE_SIZE) {
            evicted = cache->recent[--at];
            atomic_fetch_add(&found->users, 1);
        }
        for (; at > 0; at--)
            cache->recent[at] = cache->recent[at - 1];
        cache->recent[0] = found;
        atomic_fetch_add(&found->users, 1);
    }
    pthread_mutex_unlock(&cache->lock);
    tp_cached_flame_release(&evicted);
    return found;
}

// Starts the entry's own job, which outlives the one that asked. Its key is the text of all options of reports.
static tp_error *copy_job(tp_cached_flame *entry, const tp_job *job)
{
    tp_job_start(&entry->job, job->session, &job->context, &job->settings, "");
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (!tp_option_is_for_reports(option))
            continue;
        size_t start = entry->key.size;
        tp_option_put(&entry->key, option, &job->settings);
        TP_TRY(tp_buffer_finish(&entry->key));
        tp_str value = tp_str_skip(tp_buffer_str(&entry->key), start);
        if (option->type == TP_OPTION_STRING)
            TP_TRY(tp_option_set(option, &entry->job.settings, value, &entry->job.arena));
        tp_put_char(&entry->key, '\0');
    }
    return tp_buffer_finish(&entry->key);
}

// `thread` is NULL for a flame graph.
static tp_error *get(tp_flame_cache *cache, const tp_job *job, const char *thread, tp_cached_flame **out)
{
    TP_CLEANUP(tp_cached_flame_release) tp_cached_flame *fresh = calloc(1, sizeof *fresh);
    TP_TRY_ALLOC(fresh);
    atomic_init(&fresh->users, 1);
    if (thread)
        tp_printf(&fresh->key, "%s%c", thread, 0); // one text more than a flame graph has
    TP_TRY(copy_job(fresh, job));
    *out = find_or_add(cache, tp_buffer_str(&fresh->key), NULL);
    if (*out)
        return NULL;

    TP_TRY(tp_flamegraph_open_view(&fresh->job.request, &fresh->view));
    TP_TRY(thread ? tp_chart_build(&fresh->chart, &fresh->flame, &fresh->view, thread)
                  : tp_flame_build(&fresh->flame, &fresh->view));
    TP_TRY(tp_changed_frames_find(&fresh->view, job->settings.query.granularity, &fresh->changed));
    fresh->job.context.cancelled = NULL; // that flag belongs to the job that asked
    *out = find_or_add(cache, tp_buffer_str(&fresh->key), fresh);
    return NULL;
}

tp_error *tp_flame_cache_get(tp_flame_cache *cache, const tp_job *job, tp_cached_flame **out)
{
    return get(cache, job, NULL, out);
}

tp_error *tp_flame_cache_get_chart(tp_flame_cache *cache, const tp_job *job, const char *thread, tp_cached_flame **out)
{
    return get(cache, job, thread, out);
}

void tp_flame_cache_free(tp_flame_cache *cache)
{
    for (size_t i = 0; i < TP_FLAME_CACHE_SIZE; i++)
        tp_cached_flame_release(&cache->recent[i]);
}

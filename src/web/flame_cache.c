// SPDX-License-Identifier: Apache-2.0
// flame_cache.c - a short list of flames, each freed when its last user lets go.
#include "web/flame_cache.h"

#include "report/flamegraph.h"

void tp_cached_flame_release(tp_cached_flame **flame)
{
    tp_cached_flame *entry = *flame;
    *flame = NULL;
    if (!entry || atomic_fetch_sub(&entry->users, 1) > 1)
        return;
    tp_noise_free(&entry->noise);
    tp_flame_free(&entry->flame);
    tp_view_close(&entry->view);
    tp_inquiry_close(&entry->inquiry);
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

tp_error *tp_flame_cache_get(tp_exchange *exchange, tp_cached_flame **out)
{
    TP_CLEANUP(tp_cached_flame_release) tp_cached_flame *fresh = calloc(1, sizeof *fresh);
    TP_TRY_ALLOC(fresh);
    atomic_init(&fresh->users, 1);
    tp_put_inquiry_key(&fresh->key, exchange);
    TP_TRY(tp_buffer_finish(&fresh->key));
    *out = find_or_add(exchange->site->flames, tp_buffer_str(&fresh->key), NULL);
    if (*out)
        return NULL;

    TP_TRY(tp_inquiry_open(&fresh->inquiry, exchange));
    TP_TRY(tp_flamegraph_build(&fresh->inquiry.request, &fresh->view, &fresh->flame));
    TP_TRY(tp_header_add_sides(&fresh->inquiry, &fresh->view, &fresh->flame.summary));
    TP_TRY(tp_noise_find(&fresh->inquiry, &fresh->view, &fresh->noise));
    fresh->inquiry.context.cancelled = NULL; // the entry outlives the exchange
    fresh->inquiry.context.warn = NULL;
    *out = find_or_add(exchange->site->flames, tp_buffer_str(&fresh->key), fresh);
    return NULL;
}

void tp_flame_cache_free(tp_flame_cache *cache)
{
    for (size_t i = 0; i < TP_FLAME_CACHE_SIZE; i++)
        tp_cached_flame_release(&cache->recent[i]);
}

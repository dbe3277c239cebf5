// SPDX-License-Identifier: Apache-2.0
// reload.c - makes a second session from the first one's command line.
#include "web/reload.h"

tp_error *tp_web_reload(tp_exchange *exchange)
{
    const tp_web_site *old = exchange->site;
    if (!old->load)
        return tp_error_new(TP_ERR_USAGE, "this profile cannot be loaded again");
    TP_CLEANUP(tp_reloaded_site_release) tp_reloaded_site *fresh = malloc(sizeof *fresh);
    TP_TRY_ALLOC(fresh);
    *fresh = (tp_reloaded_site){
        .site = {.session = &fresh->session, .flames = &fresh->flames, .load = old->load},
        .session = {.context = old->session->context, .settings = old->session->settings},
        .flames = TP_EMPTY_FLAME_CACHE,
        .users = 1,
    };
    tp_load_request request = *old->load;
    request.needs_files = true;
    request.progress = (tp_progress){0};
    TP_TRY(tp_session_load(&fresh->session, &request));
    exchange->next_site = tp_reloaded_site_share(fresh);
    return NULL;
}

tp_reloaded_site *tp_reloaded_site_share(tp_reloaded_site *site)
{
    if (site)
        site->users++;
    return site;
}

void tp_reloaded_site_release(tp_reloaded_site **site)
{
    tp_reloaded_site *released = *site;
    *site = NULL;
    if (!released || --released->users > 0)
        return;
    tp_flame_cache_free(&released->flames);
    tp_session_free(&released->session);
    free(released);
}

// SPDX-License-Identifier: Apache-2.0
// views.h - the data behind each part of the page. ui/types.d.ts describes the results.
#pragma once

#include "report/page.h"
#include "web/reply.h"
#include "web/url_options.h"

tp_web_view tp_web_flamegraph;
// What the parameter `q` finds, for views whose own data does not tell.
tp_web_view tp_web_search;
tp_web_view tp_web_top, tp_web_graph, tp_web_peek;
tp_web_view tp_web_source, tp_web_disasm, tp_web_explain;
// The timeline view is a flame chart, beside which the page asks for the threads; or without events, a series.
tp_web_view tp_web_tracks, tp_web_threads, tp_web_series;
tp_web_view tp_web_labels, tp_web_timeline;

// Tries the options on the profile. Its result is the objection to them, or null.
tp_web_view tp_web_check;

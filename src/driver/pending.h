// SPDX-License-Identifier: Apache-2.0
#pragma once
#include "analysis/prune.h"
#include "binaries/locate.h"
#include "cli/symbolize.h"
#include "net/debuginfod.h"
#include "object/object.h"
#include "report/common.h"
#include "symbolize/symbolize.h"
#include "web/server.h"
#pragma weak tp_object_has_magic
#pragma weak tp_binaries_new
#pragma weak tp_binaries_free
#pragma weak tp_locate_binaries
#pragma weak tp_symbolize_profile
#pragma weak tp_warn_of_unnamed
#pragma weak tp_demangle_profile
#pragma weak tp_named_share
#pragma weak tp_debuginfod_fetcher
#pragma weak tp_apply_drop_frames
#pragma weak tp_web_serve
#pragma weak tp_symbolize_main
#pragma weak tp_addr2line_main
#define LANDED(function, ...) (function ? function(__VA_ARGS__) : 0)

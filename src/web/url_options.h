// SPDX-License-Identifier: Apache-2.0
// url_options.h - turns a URL's parameters into a job.
#pragma once

#include "driver/job.h"
#include "web/exchange.h"

// The job has the command line's options and then the URL's, and is cancelled with the exchange. End it whatever the
// outcome.
TP_MUST_USE tp_error *tp_job_start_from_url(tp_job *job, tp_exchange *exchange);

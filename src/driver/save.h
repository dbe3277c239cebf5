// SPDX-License-Identifier: Apache-2.0
// save.h - keeps a copy of what was fetched.
#pragma once

#include "driver/session.h"

// Writes pprof.[BINARY.]TYPE….NNN.pb.gz into the first usable of $PPROF_TMPDIR, $HOME/pprof and the
// temporary directory, and says so. Failing to is only a warning.
TP_MUST_USE tp_error *tp_save_fetched_profile(const tp_session *session);

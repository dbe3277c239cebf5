// SPDX-License-Identifier: Apache-2.0
// configs.h - saved configurations, in the settings file that pprof reads and writes too.
#pragma once

#include "web/reply.h"

// The parameter `config` names the configuration. Saving stores the options that the URL gives a view.
TP_MUST_USE tp_error *tp_config_save(tp_exchange *exchange);
TP_MUST_USE tp_error *tp_config_delete(tp_exchange *exchange);

// Lists the configurations, each with its values by URL parameter.
tp_web_view tp_web_configs;

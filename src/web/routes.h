// SPDX-License-Identifier: Apache-2.0
// routes.h - answers requests by their path.
#pragma once

#include "web/exchange.h"

// Where the page asks for more data.
#define TP_API_PATH "/ui/api/"

// Answers what takes no time, such as redirects and assets. False if the request is for tp_route_slowly.
bool tp_route_at_once(tp_exchange *exchange);
void tp_route_slowly(tp_exchange *exchange);

// Tells the slow routes apart, as kinds of task. Only for an exchange that tp_route_at_once has left.
unsigned tp_route_number(const tp_exchange *exchange);

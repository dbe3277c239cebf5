// SPDX-License-Identifier: Apache-2.0
// compare.h - comparisons of two numbers. Each macro evaluates its arguments more than once.
#pragma once

#define TP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define TP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TP_MAX(a, b) ((a) > (b) ? (a) : (b))

// SPDX-License-Identifier: Apache-2.0
// overloads.h - methods of the JVM that share a name.
// A method's system name is its name and its descriptor, as in "shop.Cart.add(IJ)V". Its name is "shop.Cart.add", or
// "shop.Cart.add(int, long)" if one recording has overloads of it. Methods that only differ between recordings keep the
// plain name, so that a change of parameters leaves a method the same in a comparison.
#pragma once

#include "profile/builder.h"

bool tp_is_jvm_method(const tp_profile *profile, const tp_function *function);

// Adds the parameters to a method's name.
TP_MUST_USE tp_error *tp_mark_overload(tp_profile *profile, tp_function *method);

// Where one method of a name is marked, marks all. A profile that was merged needs this again. If it has a function of
// that name without a descriptor, as from folded stacks, which may be any of them, then none stays marked.
TP_MUST_USE tp_error *tp_name_overloads(tp_profile *profile);

// "int" for 'I', and so on; NULL for a letter that stands for no primitive type.
const char *tp_jvm_primitive_name(char letter);

// SPDX-License-Identifier: Apache-2.0
// overloads.c - spells the parameters of overloaded methods.
#include "profile/overloads.h"

#include "base/buffer.h"

const char *tp_jvm_primitive_name(char letter)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    return tp_is_one_of(letter, letters) ? names[strchr(letters, letter) - letters] : NULL;
}

static tp_str plain_name(const tp_profile *profile, const tp_function *method)
{
    tp_str whole = tp_profile_string(profile, method->system_name);
    return tp_str_head(whole, tp_str_find_last_byte(whole, '('));
}

bool tp_is_jvm_method(const tp_profile *profile, const tp_function *function)
{
    if (function->file || !function->system_name || function->name == function->system_name)
        return false;
    tp_str plain = plain_name(profile, function), parameters, result;
    tp_str descriptor = tp_str_skip(tp_profile_string(profile, function->system_name), plain.size);
    tp_str name = tp_profile_string(profile, function->name);
    return plain.size && tp_str_cut(descriptor, ")", &parameters, &result) && result.size &&
           tp_is_one_of(result.data[0], "BCDFIJSZLV[") && tp_str_equal(tp_str_head(name, plain.size), plain) &&
           (name.size == plain.size || name.data[plain.size] == '(');
}

// Consumes one type of a descriptor: "I", "[[B" or "Ljava/lang/String;".
static void put_type(tp_buffer *out, tp_str *rest, bool with_package)
{
    size_t dimensions = 0, size = 1;
    while (tp_str_eat(rest, "["))
        dimensions++;
    if (tp_str_eat(rest, "L")) {
        tp_str class = tp_str_head(*rest, tp_str_find_byte(*rest, ';'));
        size_t slash = tp_str_find_last_byte(class, '/');
        size += class.size;
        for (size_t i = with_package || slash == class.size ? 0 : slash + 1; i < class.size; i++)
            tp_put_char(out, (char)(class.data[i] == '/' ? '.' : class.data[i]));
    } else if (rest->size) {
        tp_puts(out, tp_jvm_primitive_name(rest->data[0]));
    }
    *rest = tp_str_skip(*rest, size);
    while (dimensions--)
        tp_puts(out, "[]");
}

static tp_error *spell(tp_profile *profile, tp_function *method, bool with_packages)
{
    tp_str plain = plain_name(profile, method);
    tp_str rest = tp_str_skip(tp_profile_string(profile, method->system_name), plain.size + 1);
    TP_AUTO_BUFFER name = {0};
    tp_put(&name, plain);
    tp_put_char(&name, '(');
    for (rest = tp_str_head(rest, tp_str_find_byte(rest, ')')); rest.size;) {
        put_type(&name, &rest, with_packages);
        tp_puts(&name, rest.size ? ", " : "");
    }
    tp_put_char(&name, ')');
    TP_TRY(tp_buffer_finish(&name));
    return tp_strings_intern(&profile->strings, tp_buffer_str(&name), &method->name);
}

tp_error *tp_mark_overload(tp_profile *profile, tp_function *method)
{
    return spell(profile, method, false);
}

static tp_str parameters_of(const tp_profile *profile, const tp_function *method)
{
    tp_str whole = tp_profile_string(profile, method->system_name);
    return tp_str_head(whole, tp_str_find_last_byte(whole, ')'));
}

// Gives the packages to the methods whose parameters are spelled alike without, as with java.util.Date and
// java.sql.Date.
static tp_error *part_namesakes(tp_profile *profile, const tp_u32_vec *methods)
{
    const uint32_t several = TP_NONE - 1;
    TP_AUTO_FREE tp_map first_of_name = {0};
    tp_function *functions = profile->functions.items;
    for (size_t i = 0; i < methods->count; i++) {
        const tp_function *method = &functions[methods->items[i]];
        uint32_t first = tp_map_get(&first_of_name, method->name);
        if (first == TP_NONE)
            TP_TRY_ALLOC(tp_map_put(&first_of_name, method->name, methods->items[i]));
        else if (first != several &&
                 !tp_str_equal(parameters_of(profile, method), parameters_of(profile, &functions[first])))
            TP_TRY_ALLOC(tp_map_put(&first_of_name, method->name, several));
    }
    for (size_t i = 0; i < methods->count; i++)
        if (tp_map_get(&first_of_name, functions[methods->items[i]].name) == several)
            TP_TRY(spell(profile, &functions[methods->items[i]], true));
    return NULL;
}

tp_error *tp_name_overloads(tp_profile *profile)
{
    TP_AUTO_FREE tp_map is_parted = {0}; // by the plain name of each method that is marked
    tp_function *functions = profile->functions.items;
    for (size_t i = 0; i < profile->functions.count; i++) {
        tp_string_id plain;
        if (!tp_is_jvm_method(profile, &functions[i]))
            continue;
        TP_TRY(tp_strings_intern(&profile->strings, plain_name(profile, &functions[i]), &plain));
        TP_TRY_ALLOC(plain == functions[i].name || tp_map_put(&is_parted, plain, true));
        functions[i].name = plain;
    }
    for (size_t i = 0; is_parted.count && i < profile->functions.count; i++)
        if (tp_map_get(&is_parted, functions[i].name) == true && !tp_is_jvm_method(profile, &functions[i]))
            TP_TRY_ALLOC(tp_map_put(&is_parted, functions[i].name, false));
    TP_AUTO_FREE tp_u32_vec parted = {0};
    for (uint32_t i = 0; is_parted.count && i < profile->functions.count; i++) {
        if (tp_map_get(&is_parted, functions[i].name) != true)
            continue;
        TP_TRY(tp_mark_overload(profile, &functions[i]));
        TP_TRY_ALLOC(tp_vec_push(&parted, i));
    }
    return part_namesakes(profile, &parted);
}

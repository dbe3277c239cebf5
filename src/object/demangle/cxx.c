// SPDX-License-Identifier: Apache-2.0
// cxx.c - Itanium C++ names: libiberty parses one into a tree, which is pruned to the mode before it is printed.
#include <errno.h>
#include <libiberty/demangle.h>

#include "base/vec.h"
#include "object/demangle/parts.h"

typedef struct demangle_component node;

enum { MAX_DEPTH = 1024, MAX_VISITS = 1 << 19, MAX_PRINTER_STACK = 2 << 20 };

typedef struct {
    bool drop_enclosing_parameters;
    size_t visits;
} pruning;

#define KIND(name) DEMANGLE_COMPONENT_##name
#define LEFT(n) ((n)->u.s_binary.left)
#define RIGHT(n) ((n)->u.s_binary.right)

// Kinds that a later libiberty may add count as leaves.
static bool has_two_children(const node *n)
{
    static const struct {
        enum demangle_component_type first, last;
    } runs[] = {
        {KIND(QUAL_NAME), KIND(TEMPLATE)},
        {KIND(VTABLE), KIND(HIDDEN_ALIAS)},
        {KIND(RESTRICT), KIND(IMAGINARY)},
        {KIND(VENDOR_TYPE), KIND(PTRMEM_TYPE)},
        {KIND(VECTOR_TYPE), KIND(INITIALIZER_LIST)},
        {KIND(CAST), KIND(LITERAL_NEG)},
        {KIND(DECLTYPE), KIND(DECLTYPE)},
        {KIND(TRANSACTION_CLONE), KIND(THROW_SPEC)},
    };
    for (size_t i = 0; i < TP_COUNT_OF(runs); i++)
        if (n->type >= runs[i].first && n->type <= runs[i].last)
            return true;
    return false;
}

// False if the tree is too large to print. Its nodes are shared, so that can be so for a short name.
static bool prune(node *n, pruning *work, unsigned depth)
{
    for (; n; n = RIGHT(n)) {
        if (n->type == KIND(NAME))
            return true;
        if (++work->visits > MAX_VISITS || depth > MAX_DEPTH)
            return false;
        if (n->type == KIND(LAMBDA) || n->type == KIND(DEFAULT_ARG))
            return prune(n->u.s_unary_num.sub, work, depth + 1);
        if (!has_two_children(n))
            return true;
        if (work->drop_enclosing_parameters && n->type == KIND(LOCAL_NAME) && LEFT(n)->type == KIND(TYPED_NAME) &&
            RIGHT(LEFT(n))->type == KIND(FUNCTION_TYPE))
            RIGHT(RIGHT(LEFT(n))) = NULL;
        if (!prune(LEFT(n), work, depth + 1))
            return false;
    }
    return true;
}

static bool ends_in_conversion(const node *n)
{
    while (n->type == KIND(QUAL_NAME) || n->type == KIND(TAGGED_NAME))
        n = n->type == KIND(QUAL_NAME) ? RIGHT(n) : LEFT(n);
    return n->type == KIND(CONVERSION) || n->type == KIND(CAST);
}

// Unlinks the template arguments of a name's own scopes, which are most of its text. Those that something
// else refers to stay, and are dropped from the text.
static void unlink_template_arguments(node **link, pruning *work, unsigned depth)
{
    while (depth < MAX_DEPTH && ++work->visits < MAX_VISITS) {
        node *n = *link;
        if (n->type == KIND(TEMPLATE) && !ends_in_conversion(LEFT(n))) {
            *link = LEFT(n);
        } else if (n->type == KIND(QUAL_NAME) || n->type == KIND(LOCAL_NAME)) {
            unlink_template_arguments(&RIGHT(n), work, depth + 1);
            bool is_function = n->type == KIND(LOCAL_NAME) && LEFT(n)->type == KIND(TYPED_NAME);
            link = is_function ? &LEFT(LEFT(n)) : &LEFT(n);
        } else if (n->type == KIND(TAGGED_NAME) || n->type == KIND(CONST_THIS)) {
            link = &LEFT(n);
        } else {
            return;
        }
    }
}

// The printer takes stack for every pair of a template and a reference to a template parameter.
static bool fits_printer_stack(tp_str name)
{
    enum { BYTES_PER_PAIR = 64 };
    size_t templates = 0, references = 0;
    for (size_t i = 0; name.size > 256 && i < name.size; i++) {
        templates += name.data[i] == 'I';
        references +=
            (name.data[i] == 'R' || name.data[i] == 'O') && (name.data[i + 1] == 'T' || name.data[i + 1] == 'S');
    }
    return templates * references * BYTES_PER_PAIR <= MAX_PRINTER_STACK;
}

static bool print_tree(node *tree, int options, tp_buffer *out)
{
    tp_demangle_sink sink;
    sink.out = out;
    sink.limit = out->size + TP_MAX_DEMANGLED_SIZE;
    if (setjmp(sink.too_long))
        return false;
    return cplus_demangle_print_callback(options, tree, tp_demangle_emit, &sink);
}

// _GLOBAL__I_key and _GLOBAL__D_key, from GCC before 4.7.
static bool demangle_static_initializer(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (mode == TP_DEMANGLE_LLVM || !tp_str_eat(&name, "_GLOBAL_") || name.size < 4 || !strchr("._$", name.data[0]) ||
        !strchr("ID", name.data[1]) || name.data[2] != '_')
        return false;
    tp_puts(out, name.data[1] == 'I' ? "global constructors keyed to " : "global destructors keyed to ");
    tp_str key = tp_str_skip(name, 3);
    if (tp_str_starts_with(key, "_Z"))
        return tp_demangle_cxx(key, mode, out);
    tp_put(out, key);
    return true;
}

bool tp_demangle_cxx(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (!tp_str_starts_with(name, "_Z"))
        return demangle_static_initializer(name, mode, out);
    bool brief = mode == TP_DEMANGLE_SHORT || mode == TP_DEMANGLE_TEMPLATES;
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (brief ? 0 : DMGL_PARAMS);
    TP_AUTO_FREE void *memory = NULL;
    errno = 0;
    node *tree = cplus_demangle_v3_components(name.data, options, &memory);
    if (!tree) {
        tp_buffer_fail(out, errno == ENOMEM ? tp_error_nomem() : NULL);
        return false;
    }
    const char *clone_suffix = NULL; // such as .isra.0.cold
    for (; mode != TP_DEMANGLE_GNU && tree->type == KIND(CLONE); tree = LEFT(tree))
        clone_suffix = RIGHT(tree)->u.s_name.s;
    pruning work = {.drop_enclosing_parameters = brief};
    if (mode == TP_DEMANGLE_SHORT)
        unlink_template_arguments(&tree, &work, 0);
    size_t start = out->size;
    if (!prune(tree, &work, 0) || !fits_printer_stack(name) || !print_tree(tree, options, out) || out->error)
        return false;

    if (mode == TP_DEMANGLE_SHORT)
        tp_drop_template_arguments(out, start);
    if (mode == TP_DEMANGLE_LLVM)
        tp_respell_as_llvm(out, start);
    if (mode == TP_DEMANGLE_LLVM && clone_suffix)
        tp_printf(out, " (%s)", clone_suffix);
    return true;
}

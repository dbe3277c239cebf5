// SPDX-License-Identifier: Apache-2.0
// cxx.c - Itanium C++ names: libiberty parses one into a tree, which is pruned to the mode before it is printed.
#include <errno.h>
#include <libiberty/demangle.h>

#include "base/vec.h"
#include "object/demangle/parts.h"

typedef struct demangle_component node;

enum { MAX_DEPTH = 1024, MAX_VISITS = 1 << 19, MAX_PRINTER_STACK = 2 << 20 };

typedef struct {
    tp_demangle_mode mode;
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

static bool is_brief(tp_demangle_mode mode)
{
    return mode == TP_DEMANGLE_SHORT || mode == TP_DEMANGLE_TEMPLATES;
}

// The last part of a name, without its tags and template arguments.
static node *base_name(node *n)
{
    while (n->type == KIND(QUAL_NAME) || n->type == KIND(TAGGED_NAME) || n->type == KIND(TEMPLATE))
        n = n->type == KIND(QUAL_NAME) ? RIGHT(n) : LEFT(n);
    return n;
}

// libiberty calls a constructor or destructor after the last identifier that it saw. For an inherited
// constructor that is the base class, and for a lambda any type at all.
static void name_structor_after_class(node *qualified, tp_demangle_mode mode)
{
    node *member = base_name(RIGHT(qualified));
    if (member->type != KIND(CTOR) && member->type != KIND(DTOR))
        return;
    node *class = base_name(LEFT(qualified));
    bool unnamed = class->type == KIND(LAMBDA) || class->type == KIND(UNNAMED_TYPE);
    if (unnamed && mode == TP_DEMANGLE_LLVM) // which leaves the name out
        *member = (node){.type = KIND(NAME), .u.s_name = {"~", member->type == KIND(DTOR)}};
    else if (unnamed || class->type == KIND(NAME))
        *(member->type == KIND(CTOR) ? &member->u.s_ctor.name : &member->u.s_dtor.name) = class;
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
        if (n->type == KIND(QUAL_NAME) && work->mode != TP_DEMANGLE_GNU)
            name_structor_after_class(n, work->mode);
        if (is_brief(work->mode) && n->type == KIND(LOCAL_NAME) && LEFT(n)->type == KIND(TYPED_NAME) &&
            RIGHT(LEFT(n))->type == KIND(FUNCTION_TYPE))
            RIGHT(RIGHT(LEFT(n))) = NULL;
        if (!prune(LEFT(n), work, depth + 1))
            return false;
    }
    return true;
}

static bool is_conversion(node *name)
{
    return base_name(name)->type == KIND(CONVERSION) || base_name(name)->type == KIND(CAST);
}

// Unlinks the template arguments of a name's own scopes, which are most of its text. Those that something
// else refers to stay, and are dropped from the text.
static void unlink_template_arguments(node **link, pruning *work, unsigned depth)
{
    while (depth < MAX_DEPTH && ++work->visits < MAX_VISITS) {
        node *n = *link;
        if (n->type == KIND(TEMPLATE) && !is_conversion(LEFT(n))) {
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

// Sets the bytes that the local variables of the caller's next callee will start with.
__attribute__((noinline, no_sanitize("address"))) static void fill_stack(uint64_t value)
{
    volatile uint64_t words[64];
    for (size_t i = 0; i < TP_COUNT_OF(words); i++)
        words[i] = value;
}

// A dependent name (sr) has an old and a new grammar. cplus_demangle_v3_components chooses by a local variable that it
// never sets, d_info.unresolved_name_state, and the stack is the only way to that.
static node *parse_by(bool new_grammar, const char *name, int options, void **memory, tp_buffer *out)
{
    free(*memory);
    *memory = NULL;
    errno = 0;
    fill_stack(new_grammar ? UINT64_MAX : 0);
    node *tree = cplus_demangle_v3_components(name, options, memory);
    tp_buffer_fail(out, !tree && errno == ENOMEM ? tp_error_nomem() : NULL);
    return tree;
}

// *memory must be freed, whatever the result.
static node *parse(const char *name, int options, void **memory, tp_buffer *out)
{
    node *tree = parse_by(true, name, options, memory, out);
    return tree || !strstr(name, "sr") ? tree : parse_by(false, name, options, memory, out);
}

static bool last_argument_is(const node *n, const char *identifier)
{
    while (n->type == KIND(LOCAL_NAME))
        n = RIGHT(n);
    if (n->type != KIND(TEMPLATE))
        return false;
    for (n = RIGHT(n); n && n->type == KIND(TEMPLATE_ARGLIST) && RIGHT(n);)
        n = RIGHT(n);
    return n && n->type == KIND(TEMPLATE_ARGLIST) && LEFT(n) && LEFT(n)->type == KIND(NAME) &&
           LEFT(n)->u.s_name.s == identifier;
}

// Since version 18, Clang writes the declarations of some template parameters (Tn, Tk, Tt, Tp) and their constraints
// (Q) among a function's template arguments, where libiberty may not know them. The short form shows no arguments,
// so it can be had from an edited name. `edited` has room for 8 more bytes than the name.
static node *parse_without_constraints(tp_str name, int options, char *edited, void **memory, tp_buffer *out)
{
    enum { MAX_TRIES = 8 };
    size_t size = 0; // without Tn, the parameter's type reads as one more argument
    for (size_t i = 0; i <= name.size; i++) {
        if (name.data[i] == 'T' && name.data[i + 1] == 'n')
            i++;
        else
            edited[size++] = name.data[i];
    }
    node *tree = size <= name.size ? parse(edited, options, memory, out) : NULL;
    for (size_t i = 0, tries = 0; !tree && i < name.size && tries < MAX_TRIES; i++) {
        if (name.data[i] != 'Q' && !(name.data[i] == 'T' && name.data[i + 1] && strchr("nktp", name.data[i + 1])))
            continue;
        tries++; // end the name here, with a made-up last argument that shows whether this was the right place
        memcpy(mempcpy(edited, name.data, i), "1_EE", sizeof "1_EE");
        tree = parse(edited, options, memory, out);
        tree = tree && last_argument_is(tree, edited + i + 1) ? tree : NULL;
    }
    return tree;
}

static bool demangle_encoding(tp_str name, tp_demangle_mode mode, bool with_parameters, tp_buffer *out)
{
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS : 0);
    char edited[TP_MAX_MANGLED_SIZE + 8];
    TP_AUTO_FREE void *memory = NULL;
    node *tree = parse(name.data, options, &memory, out);
    if (!tree && mode == TP_DEMANGLE_SHORT && !with_parameters)
        tree = parse_without_constraints(name, options, edited, &memory, out);
    if (!tree)
        return false;
    const char *clone_suffix = NULL; // such as .isra.0.cold
    for (; mode != TP_DEMANGLE_GNU && tree->type == KIND(CLONE); tree = LEFT(tree))
        clone_suffix = RIGHT(tree)->u.s_name.s;
    pruning work = {.mode = mode};
    if (mode == TP_DEMANGLE_SHORT)
        unlink_template_arguments(&tree, &work, 0);
    size_t start = out->size;
    if (!prune(tree, &work, 0) || !fits_printer_stack(name) || !print_tree(tree, options, out) || out->error)
        return false;

    if (mode == TP_DEMANGLE_SHORT)
        tp_drop_template_arguments(out, start);
    else if (mode == TP_DEMANGLE_LLVM)
        tp_respell_as_llvm(out, start);
    else if (mode != TP_DEMANGLE_GNU)
        tp_separate_closing_brackets(out, start);
    if (mode == TP_DEMANGLE_LLVM && clone_suffix)
        tp_printf(out, " (%s)", clone_suffix);
    return true;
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
        return demangle_encoding(key, mode, true, out);
    tp_put(out, key);
    return true;
}

bool tp_demangle_cxx(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (tp_str_starts_with(name, "_Z"))
        return demangle_encoding(name, mode, !is_brief(mode), out);
    return demangle_static_initializer(name, mode, out);
}

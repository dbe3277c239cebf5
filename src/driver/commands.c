// SPDX-License-Identifier: Apache-2.0
#include "driver/commands.h"

#include "driver/options.h"

enum {
    JSON = 1 << TP_FORMAT_JSON,
    CSV = 1 << TP_FORMAT_CSV,
    MARKDOWN = 1 << TP_FORMAT_MARKDOWN,
    SVG = 1 << TP_FORMAT_SVG,
};

// A group's commands lie together, in the order of the help.
const tp_command tp_commands[] = {
    {"top", tp_report_top, "Reports", NULL, "The costliest entries.", JSON | CSV},
    {"text", tp_report_top, "Reports", NULL, "The same as top.", JSON | CSV},
    {"tree", tp_report_tree, "Reports", NULL, "Each entry with its callers and callees.", JSON | CSV},
    {"peek", tp_report_peek, "Reports", "REGEXP", "The callers and callees of matching functions.", JSON | CSV},
    {"traces", tp_report_traces, "Reports", NULL, "Every sample with its stack.", JSON | CSV},
    {"tags", tp_report_tags, "Reports", NULL, "The cost of each label's values.", JSON | CSV},
    {"list", tp_report_list, "Reports", "REGEXP", "The source of matching functions, with the cost of each line.",
     JSON},
    {"disasm", tp_report_disasm, "Reports", "REGEXP", "The instructions of matching functions, with the cost of each.",
     JSON},
    {"compare", tp_report_compare, "Reports", NULL,
     "What changed from diff_base, and whether it stands out from noise.", JSON | CSV | MARKDOWN, .compares = true},
    {"explain", tp_report_explain, "Reports", NULL, "Where each mapping's names came from, and why any are missing.",
     JSON, .explains_names = true},
    {"explain_address", tp_report_explain_address, "Reports", "ADDRESS", "Each step from one address to its name.",
     JSON, .explains_names = true},
    {"comments", tp_report_comments, "Reports", NULL, "The profile's comments."},
    {"raw", tp_report_raw, "Reports", NULL, "The whole profile as text."},
    {"folded", tp_report_folded, "Reports", NULL, "Folded stacks, one on each line."},
    {"dot", tp_report_dot, "Reports", NULL, "The call graph in Graphviz's language."},
    {"memprof", tp_report_memprof, "Reports", NULL, "A MemProf profile as the YAML of llvm-profdata.",
     .explains_names = true},

    {"flamegraph", tp_report_flamegraph, "Files", NULL,
     "A flame graph: one interactive HTML file, or with format=svg a picture.", SVG, "html"},
    {"proto", tp_report_proto, "Files", NULL, "The profile as gzipped profile.proto.", .extension = "pb.gz"},
    {"topproto", tp_report_topproto, "Files", NULL, "The entries of top as gzipped profile.proto.",
     .extension = "pb.gz"},
    {"callgrind", tp_report_callgrind, "Files", NULL, "The call graph in callgrind's format.",
     .extension = "callgraph.out"},
    {"svg", tp_report_svg, "Files", NULL, "The call graph as SVG, drawn by Graphviz.", SVG, "svg"},
    {"png", tp_report_png, "Files", NULL, "The call graph as PNG.", .extension = "png"},
    {"gif", tp_report_gif, "Files", NULL, "The call graph as GIF.", .extension = "gif"},
    {"pdf", tp_report_pdf, "Files", NULL, "The call graph as PDF.", .extension = "pdf"},
    {"ps", tp_report_ps, "Files", NULL, "The call graph as PostScript.", .extension = "ps"},

    {"web", tp_report_svg, "Viewers", NULL, "The call graph in a browser.", SVG, "svg", ""},
    {"weblist", tp_report_weblist, "Viewers", "REGEXP",
     "The source and instructions of matching functions, in a browser.", JSON, "html", ""},
    {"eog", tp_report_svg, "Viewers", NULL, "The call graph in eog.", SVG, "svg", "eog"},
    {"evince", tp_report_pdf, "Viewers", NULL, "The call graph in evince.", 0, "pdf", "evince"},
    {"gv", tp_report_ps, "Viewers", NULL, "The call graph in gv.", 0, "ps", "gv --noantialias"},
    {"kcachegrind", tp_report_callgrind, "Viewers", NULL, "The call graph in KCachegrind.", 0, "grind", "kcachegrind"},
};

const size_t tp_command_count = TP_COUNT_OF(tp_commands);

const tp_command *tp_command_find(tp_str name)
{
    for (const tp_command *command = tp_commands; command < tp_commands + tp_command_count; command++)
        if (tp_str_is(name, command->name))
            return command;
    return NULL;
}

tp_error *tp_command_check_format(const tp_command *command, tp_output_format format)
{
    if (format == TP_FORMAT_TEXT || command->formats >> format & 1)
        return NULL;
    TP_AUTO_BUFFER others = {0};
    for (const tp_command *other = tp_commands; other < tp_commands + tp_command_count; other++)
        if (other->formats >> format & 1)
            tp_printf(&others, "%s%s", others.size ? ", " : "", other->name);
    return tp_error_new(TP_ERR_USAGE, "%s has no format %s; these commands do: %s", command->name,
                        tp_option_find(TP_STR("format"))->choices[format].name, tp_buffer_cstring(&others));
}

#include "project/export/build_files.h"

#include "base/text/text.h"
#include "tuning/set.h"

#include <string.h>

/* A call of project(), whose strings and comments may hold parentheses. */
#define PROJECT_CALL "(?im)^[ \\t]*project\\s*(\\((?:\"[^\"]*\"|'[^']*'|#.*|[^()]|(?1))*+\\))"

typedef struct {
    Arena *arena;
    const BuildEdit *edit;
    const char *text;
    const char *compiling, *linking; /* the flags; either may be NULL */
    const char *comment;
} Editing;

/* Where the first match lies in `text`. */
static bool locate(const char *pattern, const char *text, int *start, int *end)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_NEWLINE_ANYCRLF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) && g_match_info_fetch_pos(match, 0, start, end);
}

/* The text with `addition` in place of what `pattern` matches, or NULL. After \K, that is nothing.
 */
static const char *splice(const Editing *editing, const char *pattern, const char *addition)
{
    int start = 0;
    int end = 0;
    if (!locate(pattern, editing->text, &start, &end)) {
        return NULL;
    }
    g_autoptr(GString) lines = g_string_new(addition);
    if (strstr(editing->text, "\r\n") != NULL) {
        g_string_replace(lines, "\n", "\r\n", 0);
    }
    return arena_printf(editing->arena, "%.*s%s%s", start, editing->text, lines->str,
                        editing->text + end);
}

/* As a paragraph of its own, which has no last newline. */
static const char *add_after_project(const Editing *editing, const char *lines)
{
    return splice(editing, PROJECT_CALL "[^\\r\\n]*\\K",
                  arena_printf(editing->arena, "\n\n%s%s", editing->comment, lines));
}

static const char *append(const Editing *editing, const char *lines)
{
    return splice(editing, "\\z",
                  arena_printf(editing->arena, "%s\n%s",
                               g_str_has_suffix(editing->text, "\n") ? "" : "\n", lines));
}

static const char *edit_cmake(const Editing *editing)
{
    const Tuning *tuning = editing->edit->tuning;
    if (tuning->kind == TUNING_PROFILE) {
        return add_after_project(editing,
                                 "string(APPEND CMAKE_C_FLAGS \" $ENV{" PGO_VARIABLE "}\")\n"
                                 "string(APPEND CMAKE_CXX_FLAGS \" $ENV{" PGO_VARIABLE "}\")");
    }
    if (tuning->cmake != NULL) {
        return add_after_project(
            editing, "if(POLICY CMP0069 AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)\n"
                     "  cmake_policy(SET CMP0069 NEW)\n"
                     "  set(CMAKE_POLICY_DEFAULT_CMP0069 NEW)\n"
                     "  include(CheckIPOSupported)\n"
                     "  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)\n"
                     "  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_DEBUG OFF)\n"
                     "endif()");
    }
    if (editing->compiling == NULL) {
        return add_after_project(
            editing, arena_printf(editing->arena,
                                  "if(CMAKE_SYSTEM_NAME STREQUAL \"Linux\")\n"
                                  "  string(APPEND CMAKE_EXE_LINKER_FLAGS \" %s\")\nendif()",
                                  editing->linking));
    }
    return add_after_project(
        editing, arena_printf(editing->arena,
                              "if(NOT MSVC AND NOT CMAKE_BUILD_TYPE STREQUAL \"Debug\")\n"
                              "  add_compile_options(%s)\nendif()",
                              editing->compiling));
}

/* `option` is NAME=value. */
static const char *set_meson_default(const Editing *editing, const char *option)
{
    Arena *arena = editing->arena;
    const char *quoted = arena_printf(arena, "'%s'", option);
    return splice(editing, arena_printf(arena, "'%.*s=[^']*'", (int)strcspn(option, "="), option), quoted)
               ?: splice(editing, "default_options\\s*:\\s*\\[\\K", arena_printf(arena, "%s, ", quoted))
               ?: splice(editing,
                         "(?m)^project\\s*\\((?:'[^']*'|#.*|[^()']|(\\((?:'[^']*'|[^()]|(?1))*\\)))*?\\K,?(?=\\s*\\))",
                         arena_printf(arena, ", default_options: [%s]", quoted));
}

static const char *edit_meson(const Editing *editing)
{
    const Tuning *tuning = editing->edit->tuning;
    if (tuning->meson != NULL) {
        return set_meson_default(editing, tuning->meson + strlen("-D"));
    }
    if (tuning->kind == TUNING_PROFILE) {
        return NULL; /* Meson keeps the flags of its first set-up */
    }
    g_autoptr(GString) words = g_string_new(editing->compiling ?: editing->linking);
    g_string_replace(words, " ", "', '", 0);
    return add_after_project(editing,
                             arena_printf(editing->arena,
                                          "add_project_%sarguments('%s', language: ['c', 'cpp'])",
                                          editing->compiling != NULL ? "" : "link_", words->str));
}

static const char *edit_cargo(const Editing *editing)
{
    Arena *arena = editing->arena;
    const char *line = editing->edit->tuning->cargo;
    if (line == NULL) {
        return editing->edit->tuning->kind == TUNING_PROFILE ? editing->text : NULL;
    }
    g_autofree char *profile = advice_cargo_profile(editing->edit->command);
    const char *table = arena_printf(arena, "(?m)^[ \\t]*\\[profile\\.%s\\][^\\r\\n]*", profile);
    return splice(editing,
                  arena_printf(arena, "%s(?:\\R(?![ \\t]*\\[)[^\\r\\n]*)*?\\R[ \\t]*\\K%.*s *=[^\\r\\n]*", table,
                               (int)strcspn(line, " "), line),
                  line)
               ?: splice(editing, arena_printf(arena, "%s\\K", table), arena_printf(arena, "\n%s", line))
               ?: append(editing, arena_printf(arena, "[profile.%s]\n%s\n", profile, line));
}

/* A Makefile's flags go last, and past any that the build command sets. Those of configure go after
 * its probes. */
static const char *edit_variables(const Editing *editing)
{
    const bool is_make = editing->edit->tool == BUILD_TOOL_MAKE;
    const bool has_cxx = text_matches("CXX|\\.(cc|cpp|cxx)\\b", editing->text);
    GString *lines = g_string_append(arena_string(editing->arena), editing->comment);
    const char *const settings[][2] = {{"CFLAGS", editing->compiling},
                                       {"CXXFLAGS", has_cxx ? editing->compiling : NULL},
                                       {"LDFLAGS", editing->linking}};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *name = settings[i][0];
        const char *flags = settings[i][1];
        /* A rule that links without LDFLAGS still names the compiler. */
        if (is_make && i + 1 == G_N_ELEMENTS(settings) && strstr(editing->text, name) == NULL) {
            name = has_cxx ? "CXX" : "CC";
        }
        if (flags != NULL && is_make) {
            const bool is_given =
                strstr(editing->edit->command, arena_printf(editing->arena, "%s=", name)) != NULL;
            g_string_append_printf(lines, "%s%s += %s\n", is_given ? "override " : "", name, flags);
        } else if (flags != NULL) {
            g_string_append_printf(lines, "%s=\"$%s %s%s\"\n", name, name,
                                   *flags == '$' ? "\\" : "", flags);
        }
    }
    return is_make ? append(editing, lines->str)
                   : splice(editing, "(?m)^(?=AC_OUTPUT)", g_string_append_c(lines, '\n')->str);
}

/* GCC's spelling, which clang takes too. */
static void choose_flags(Editing *editing)
{
    const Tuning *tuning = editing->edit->tuning;
    if (tuning->kind == TUNING_PROFILE) {
        editing->compiling = editing->linking = "$(" PGO_VARIABLE ")";
        editing->comment = "# Set by " PGO_SCRIPT ".\n";
    } else if (tuning->libraries != NULL) {
        editing->linking =
            arena_printf(editing->arena, "-Wl,--push-state,--no-as-needed,-l:%.*s,--pop-state",
                         (int)strcspn(tuning->libraries, " "), tuning->libraries);
    } else {
        editing->compiling = arena_keep(
            editing->arena, tuning_flags(tuning, COMPILER_GCC, editing->edit->value), g_free);
        editing->linking =
            g_str_has_prefix(editing->compiling ?: "", "-flto") ? editing->compiling : NULL;
    }
}

const char *build_files_edit(Arena *arena, const BuildEdit *edit, const char *text)
{
    static const char *(*const EDITORS[BUILD_TOOL_OTHER])(const Editing *) = {
        [BUILD_TOOL_CARGO] = edit_cargo,
        [BUILD_TOOL_CMAKE] = edit_cmake,
        [BUILD_TOOL_MESON] = edit_meson,
        [BUILD_TOOL_AUTOTOOLS] = edit_variables,
        [BUILD_TOOL_MAKE] = edit_variables};
    Editing editing = {
        .arena = arena,
        .edit = edit,
        .text = text,
        .comment = arena_printf(arena, "# %s.\n", edit->tuning->subject ?: edit->tuning->title)};
    choose_flags(&editing);
    const bool has_words =
        edit->tool == BUILD_TOOL_CARGO || editing.compiling != NULL || editing.linking != NULL;
    return edit->tool < BUILD_TOOL_OTHER && has_words ? EDITORS[edit->tool](&editing) : NULL;
}

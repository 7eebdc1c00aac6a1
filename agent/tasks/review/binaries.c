/* What a linked file says of its own hardening. A missing symbol, such as the stack protector's,
 * says nothing: a patch may have removed the last code that needed it. */
#include "base/files.h"
#include "base/text/text.h"
#include "profile/elf_file.h"
#include "tasks/review/review.h"

static bool find_segment(const ElfFile *file, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment) != NULL; i++) {
        if (segment->p_type == type) {
            return true;
        }
    }
    return false;
}

static bool has_fixed_address(const ElfFile *file)
{
    return file->header.e_type == ET_EXEC;
}

static bool has_executable_stack(const ElfFile *file)
{
    GElf_Phdr stack;
    return !find_segment(file, PT_GNU_STACK, &stack) || (stack.p_flags & PF_X) != 0;
}

static bool lacks_relro(const ElfFile *file)
{
    return !find_segment(file, PT_GNU_RELRO, &(GElf_Phdr){0});
}

static bool binds_lazily(const ElfFile *file)
{
    ElfSection dynamic;
    Elf_Data *data = elf_file_find_section(file, ".dynamic", &dynamic)
                         ? elf_getdata(dynamic.handle, NULL)
                         : NULL;
    bool binds = false;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != NULL; i++) {
        if (entry.d_tag == DT_BIND_NOW ||
            (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_BIND_NOW) != 0) ||
            (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_NOW) != 0)) {
            return false;
        }
        binds |= entry.d_tag == DT_NEEDED;
    }
    return binds;
}

static Span section_text(const ElfFile *file, const char *name)
{
    ElfSection section;
    if (!elf_file_find_section(file, name, &section) || section.bytes == NULL) {
        return span_of("");
    }
    const char *start = (const char *)section.bytes;
    return (Span){start, start + section.header.sh_size};
}

/* -ffast-math on the link line alone adds this, which rounds tiny numbers to 0 in all the process.
 */
static bool flushes_denormals(const ElfFile *file)
{
    return span_find(section_text(file, ".strtab"), "set_fast_math") != NULL;
}

static const struct {
    const char *title;
    bool (*is_weak)(const ElfFile *file);
    const char *evidence;
} WEAKNESSES[] = {
    {"address randomization", has_fixed_address, "is no longer position-independent"},
    {"the non-executable stack", has_executable_stack, "gets an executable one"},
    {"RELRO", lacks_relro, "loses -z relro"},
    {"RELRO", binds_lazily, "loses -z now"},
    {"exact floating point", flushes_denormals, "is linked for fast math"},
};

/* Go writes its compilers' flags into a program: `build -gcflags="all=-B -l"`. */
static Stances go_stances(const Review *review, const ElfFile *file, Language language)
{
    g_auto(GStrv) lines =
        text_find_all(language == LANGUAGE_GO ? "\\nbuild\\t-gcflags=([^\\n]*)"
                                              : "\\nbuild\\tCGO_C\\w*FLAGS=([^\\n]*)",
                      section_text(file, ".go.buildinfo"));
    g_autofree char *line = g_strjoinv(" ", lines);
    char **flags =
        arena_keep(review->attempt->arena, text_find_all("(?<![^\"'= ])-[^\"' ]+", span_of(line)),
                   (GDestroyNotify)g_strfreev);
    return safeguards_read(review->safeguards, language, (const char *const *)flags);
}

static void compare_files(const Review *review, const char *name, const ElfFile *before,
                          const ElfFile *after)
{
    for (size_t i = 0; i < G_N_ELEMENTS(WEAKNESSES); i++) {
        if (WEAKNESSES[i].is_weak(after) && !WEAKNESSES[i].is_weak(before)) {
            review_note(review, WEAKNESSES[i].title, "%s %s", name, WEAKNESSES[i].evidence);
        }
    }
    static const Language in_go_programs[] = {LANGUAGE_GO, LANGUAGE_C};
    for (size_t i = 0; i < G_N_ELEMENTS(in_go_programs); i++) {
        const Stances was = go_stances(review, before, in_go_programs[i]);
        const Stances is = go_stances(review, after, in_go_programs[i]);
        review_note_falls(review, name, &was, &is);
    }
}

static ElfFile *open_output(const char *outputs, const char *name)
{
    g_autofree char *path = g_build_filename(outputs, name, NULL);
    return elf_file_open(path);
}

bool binaries_exist(const char *outputs)
{
    g_autoptr(GPtrArray) names = tree_list(outputs);
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(ElfFile) file = open_output(outputs, names->pdata[i]);
        if (file != NULL) {
            return true;
        }
    }
    return false;
}

void binaries_compare(const Review *review, const char *const outputs[REVIEW_SIDES])
{
    g_autoptr(GPtrArray) names = tree_list(outputs[REVIEW_AFTER]);
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(ElfFile) before = open_output(outputs[REVIEW_BEFORE], names->pdata[i]);
        g_autoptr(ElfFile) after = open_output(outputs[REVIEW_AFTER], names->pdata[i]);
        if (before != NULL && after != NULL) {
            compare_files(review, names->pdata[i], before, after);
        }
    }
}

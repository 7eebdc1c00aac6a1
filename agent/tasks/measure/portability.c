#include "tasks/measure/portability.h"

#include "base/text/text.h"
#include "profile/elf_file.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define BUILD_ALIKE "choose the build host with `hosts` in perfctl.yaml"

static const char *machine_name(GElf_Half machine)
{
    switch (machine) {
    case EM_X86_64:
        return "x86_64";
    case EM_386:
        return "32-bit x86";
    case EM_AARCH64:
        return "aarch64";
    case EM_ARM:
        return "32-bit Arm";
    case EM_RISCV:
        return "RISC-V";
    default:
        return "another architecture";
    }
}

static bool runs_here(GElf_Half machine)
{
    g_autoptr(ElfFile) self = elf_file_open("/proc/self/exe");
    const GElf_Half own = self != NULL ? self->header.e_machine : machine;
    return machine == own || (machine == EM_386 && own == EM_X86_64);
}

static char *problem_of_file(const char *binary)
{
    g_autoptr(ElfFile) file = elf_file_open(binary);
    if (file == NULL) {
        return NULL;
    }
    struct utsname system;
    uname(&system);
    if (!runs_here(file->header.e_machine)) {
        return g_strdup_printf("it is for %s, and this host is %s; check the build's target",
                               machine_name(file->header.e_machine), system.machine);
    }
    ElfSection interp = {0};
    if (!elf_file_find_section(file, ".interp", &interp) || interp.bytes == NULL) {
        return NULL;
    }
    g_autofree char *loader = g_strndup((const char *)interp.bytes, interp.header.sh_size);
    g_autofree char *shown = text_one_line(loader);
    return access(loader, F_OK) == 0
               ? NULL
               : g_strdup_printf("this host lacks its loader, %s; install that C library here, or "
                                 "link statically",
                                 shown);
}

static char *problem_in_output(const char *output)
{
    g_autofree char *glibc = text_find("version `GLIBC_([^']+)' not found", output);
    if (glibc != NULL) {
        return g_strdup_printf("it needs glibc %s, and this host has %s; upgrade this host, link "
                               "statically, or " BUILD_ALIKE,
                               glibc, gnu_get_libc_version());
    }
    g_autofree char *old = text_find("([^/\\s:]+: version `[^']+') not found", output);
    if (old != NULL) {
        return g_strdup_printf("this host's library is too old (no %s); upgrade it, add the "
                               "build's copy to build.outputs, or " BUILD_ALIKE,
                               old);
    }
    g_autofree char *missing = text_find("shared libraries: ([^:\n]+): cannot open shared", output);
    if (missing != NULL) {
        return g_strdup_printf("%s is missing; install it on this host, or add it to build.outputs "
                               "if the build makes it",
                               missing);
    }
    return strstr(output, "CPU ISA level is lower than required") != NULL
               ? g_strdup("it needs a newer CPU than this host's; lower the build's -march")
               : NULL;
}

char *portability_load_problem(const char *binary, const char *output)
{
    g_autofree char *problem = problem_of_file(binary) ?: problem_in_output(output);
    return problem == NULL ? NULL
                           : g_strdup_printf("the host %s cannot load the build: %s",
                                             g_get_host_name(), problem);
}

typedef struct {
    const char *own;
    char *foreign;
} Search;

static void search_for_stage(const void *data, size_t length, void *context)
{
    Search *search = context;
    const char *start = data;
    const char *end = memmem(data, length, WORK_TREE_SUFFIX, strlen(WORK_TREE_SUFFIX));
    if (end == NULL || search->foreign != NULL) {
        return;
    }
    const char *path = end;
    while (path > start && (guchar)path[-1] >= ' ' && path[-1] != ':') {
        path--;
    }
    path = memchr(path, '/', (size_t)(end - path) + 1);
    g_autofree char *tree = g_strndup(path, (size_t)(end - path) + strlen(WORK_TREE_SUFFIX));
    search->foreign = g_str_has_suffix(tree, search->own) ? NULL : text_one_line(tree);
}

char *portability_foreign_path(const char *tree, const char *binary)
{
    g_autoptr(ElfFile) file = elf_file_open(binary);
    Search search = {.own = tree};
    if (file != NULL) {
        elf_file_visit_essence(file, search_for_stage, &search);
    }
    g_autofree char *foreign = search.foreign;
    return foreign == NULL
               ? NULL
               : g_strdup_printf("The program holds the path %s from the build's agent, and here "
                                 "its files are in %s. If it opens files by that path, give both "
                                 "agents the same --state-dir.",
                                 foreign, tree);
}

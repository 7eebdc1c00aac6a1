/* `replay NAME FILE...` gives each file to the fuzz target NAME, without libFuzzer. All targets are
 * in this one program, each under the name fuzz_target_NAME, so that they cost a single link. */
#include "fuzz.h"

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    g_autofree char *symbol = g_strconcat("fuzz_target_", argc > 1 ? argv[1] : "", NULL);
    typeof(LLVMFuzzerTestOneInput) *target = dlsym(RTLD_DEFAULT, symbol);
    if (!target) {
        fputs("Usage: replay NAME FILE..., where NAME is a target of tests/fuzz\n", stderr);
        return 2;
    }
    for (int i = 2; i < argc; i++) {
        g_autofree char *text = NULL;
        gsize size = 0;
        g_autoptr(GError) error = NULL;
        if (!g_file_get_contents(argv[i], &text, &size, &error)) {
            fprintf(stderr, "%s\n", error->message);
            return 2;
        }
        /* Without the NUL at the end, so that a sanitizer sees a read past the input. */
        g_autofree uint8_t *bytes = memcpy(g_malloc(MAX(size, 1)), text, size);
        target(bytes, size);
    }
    printf("Replayed %d inputs\n", argc - 2);
    return 0;
}

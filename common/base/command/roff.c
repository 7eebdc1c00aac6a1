#include "base/command/roff.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

void roff_print_line(const char *text)
{
    static const char special[] = "\\-'~^";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ti", "\\(ha"};
    bool bold = false;
    fputs("\\&", stdout);
    for (; *text != '\0'; text++) {
        const char *found = strchr(special, *text);
        if (*text == '`') {
            bold = !bold;
            fputs(bold ? "\\fB" : "\\fP", stdout);
        } else if (found != NULL) {
            fputs(escapes[found - special], stdout);
        } else {
            putchar(*text);
        }
    }
    putchar('\n');
}

void roff_print_definition(const char *term, const char *meaning)
{
    puts(".TP\n.B");
    roff_print_line(term);
    roff_print_line(meaning);
}

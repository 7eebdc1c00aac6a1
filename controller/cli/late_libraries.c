/* Each of their functions is defined here as a jump, so the linker finds no need for them. */
#include "cli/late_libraries.h"

#include "base/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <late_functions.h> /* made by CMakeLists.txt */

typedef struct {
    _Atomic(void *) address;
    char names[]; /* of its library, and its own */
} LateFunction;

static void *require(void *found)
{
    if (found == NULL) {
        log_error("%s. Install it with deploy/install-deps", dlerror());
        _Exit(EXIT_FAILURE);
    }
    return found;
}

void late_libraries_load(void)
{
    for (const char *const *name = (const char *const[]){LATE_LIBRARIES NULL}; *name != NULL;
         name++) {
        require(dlopen(*name, RTLD_LAZY));
    }
}

#ifdef LATE_FUNCTIONS
__attribute__((used)) static void *late_bind(LateFunction *function)
{
    const int saved = errno;
    void *library = require(dlopen(function->names, RTLD_LAZY));
    function->address = require(dlsym(library, function->names + strlen(function->names) + 1));
    errno = saved;
    return function->address;
}

/* %r11 holds the LateFunction. Every register that can carry an argument is kept. */
__asm__(".pushsection .text\n"
        "late_jump:\n"
        "    cmpq $0, (%r11)\n"
        "    je 1f\n"
        "    jmp *(%r11)\n"
        "1:  .irp r, rax, rdi, rsi, rdx, rcx, r8, r9; push %\\r; .endr\n"
        "    sub $128, %rsp\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7; movups %xmm\\n, 16*\\n(%rsp); .endr\n"
        "    mov %r11, %rdi\n"
        "    call late_bind\n"
        "    mov %rax, %r11\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7; movups 16*\\n(%rsp), %xmm\\n; .endr\n"
        "    add $128, %rsp\n"
        "    .irp r, r9, r8, rcx, rdx, rsi, rdi, rax; pop %\\r; .endr\n"
        "    jmp *%r11\n"
        ".macro late library, name\n"
        "    .pushsection .data\n"
        "    .balign 8\n"
        "2:  .quad 0\n"
        "    .asciz \"\\library\", \"\\name\"\n"
        "    .popsection\n"
        "    .globl \\name\n"
        "    .hidden \\name\n"
        "\\name:\n"
        "    endbr64\n"
        "    lea 2b(%rip), %r11\n"
        "    jmp late_jump\n"
        ".endm\n" LATE_FUNCTIONS ".popsection\n");
#endif

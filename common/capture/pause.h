/* Stops one thread of another process for a moment, to read its registers. No signal is involved,
 * so the thread goes on even if this process is killed meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* As DWARF numbers them. */
enum {
#ifdef __aarch64__
    REGISTER_STACK_POINTER = 31,
    REGISTER_COUNT = 32,
#else
    REGISTER_STACK_POINTER = 7,
    REGISTER_COUNT = 16,
#endif
};

typedef struct {
    uint64_t values[REGISTER_COUNT];
    uint64_t program_counter;
    bool are_all_known; /* otherwise only the stack pointer is */
} Registers;

typedef struct {
    pid_t tid;
    int signal; /* one that came in between, and is passed on */
} Pause;

/* Whether the thread sleeps in a system call that goes on after a pause. Others, such as
 * epoll_wait, would fail with EINTR. */
bool pause_is_harmless(pid_t pid, pid_t tid);

bool pause_begin(Pause *pause, pid_t tid);
bool pause_read_registers(const Pause *pause, Registers *registers);
void pause_end(Pause *pause);

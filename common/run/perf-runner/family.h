/* This process's descendants, listed again and again at little cost. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t parent; /* when it was first seen; 0 unless it is a descendant */

    /* For memory.c: */
    bool is_new;
    int64_t resident, anonymous; /* in bytes */
    int64_t own;                 /* its part of the sum */
} Process;

typedef struct {
    Process *all; /* every process that this one sees, by pid */
    size_t count;
    long first_pid, recent_pids[2];
} Family;

/* Call before the command starts. Free `all` afterward. */
Family family_start(void);

/* Brings the list up to date. One that has ended may stay on it. */
void family_refresh(Family *family);

/* NULL if it is not listed. */
const Process *family_find(const Family *family, pid_t pid);

/* The start of a small file; "" if there is none. */
void read_file(const char *path, char *text, size_t size);

/* The parts of a result that would give away a program which has it built in. What is short or
 * common, and so could be in any program, is no clue. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Clues Clues;

/* Where a file comes from. */
typedef enum {
    CLUES_BEFORE, /* the best commit, or its build */
    CLUES_AFTER,
} CluesSide;

/* Takes numbers and passages from all over `result`. NULL if it has none. */
Clues *clues_new(GBytes *result);
void clues_free(Clues *clues);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clues, clues_free)

/* Looks for each as text, and for a number also in the other base and in binary. */
void clues_search(Clues *clues, CluesSide side, const char *file_name, GBytes *content);

/* If what only the files after the patch hold is beyond chance: "FILE holds CLUE". Else NULL. */
char *clues_conclude(const Clues *clues);

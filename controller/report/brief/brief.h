/* A brief: the Markdown that tells a coding agent, or a person, all it takes to write one patch. */
#pragma once

#include "base/json.h"
#include "profile/analysis/graph.h"
#include "profile/analysis/summary.h"
#include "proto/config.pb-c.h"
#include "report/listing.h"

/* In the folder that a proposer runs in. */
#define BRIEF_ANSWER_FILE "perfctl-answer.json"
#define BRIEF_FAILED_PATCH_FILE "perfctl-failed.patch"

/* All but `name` may be NULL or zero. */
typedef struct {
    const char *name;
    const char *reached_from; /* the target that this one leads to, if it is none itself */
    bool is_callee;           /* that target calls it instead */
    const FunctionSummary *cost;
    const Neighbors *traced;
    const Neighbors *sampled;
    const char *path;
    unsigned first_line;
    unsigned last_line;
    const char *source;
    const char *imports; /* of its file; set with `source` */
    bool is_protected;
} BriefFunction;

typedef struct {
    const char *path;
    unsigned first_line;
    unsigned last_line;
    const char *source;
} BriefType;

typedef struct {
    const json_t *document; /* from store/documents/brief.sql */
    const Pb__Config *config;
    const GPtrArray *protections; /* patterns of the paths that no patch may touch */
    const GPtrArray *functions;   /* of BriefFunction * */
    const GPtrArray *types;       /* of BriefType *, that those name; or NULL */
    const Summary *summary;       /* NULL without a profile */
    const Profile *trace;         /* NULL without one: the summary is then of samples */
    double sample_count;          /* 0 without samples */
    uint64_t min_time_ns;
    const Summary *before, *after; /* without and with the patch that it is about; or NULL */

    /* Of the commit that was profiled. Each may be NULL. */
    const HotLines *lines;
    SourceFiles *files;
    const char *remarks; /* the compiler's, as in BuildResult */
} Brief;

void brief_write(const Brief *brief, GString *out);

/* Parts of it that can stand alone. */
void brief_write_functions(const Brief *brief, GString *out);

/* With `function`, only the attempts that aimed at it. */
void brief_write_attempts(const json_t *attempts, const char *function, GString *out);

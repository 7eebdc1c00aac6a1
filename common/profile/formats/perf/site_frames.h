/* The functions and lines that a site stands for. */
#pragma once

#include "profile/formats/load.h"
#include "profile/formats/perf/modules.h"

typedef struct {
    FunctionId function;
    LineId line;
} SiteFrame;

typedef struct {
    Profile *profile;
    const ProfileOptions *options;
    Modules *modules;
    const double *samples; /* in all, so far */
    GArray *frames;        /* of SiteFrame; each site has a run of them */
} SiteFrames;

/* For a format other than perf's, with modules of its own. */
SiteFrames site_frames_start(Arena *arena, Profile *profile, const ProfileOptions *options,
                             const double *samples);

/* Warns if a module with samples could not be read. */
void site_frames_warn(const SiteFrames *all);

/* The site's `frame_count` frames, the innermost first. They move with the next call. */
const SiteFrame *site_frames(const SiteFrames *all, Site *site);

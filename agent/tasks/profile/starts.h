/* What a profile task and `perf-agent record` and `digest`, which it runs, agree on. Each start of
 * the program is recorded into a folder of its own in FOLDER. */
#pragma once

/* Holds the message of the last of these commands that failed. */
#define STARTS_COMPLAINT "%s.complaint"

/* Holds the sum of all starts, for the view with this index. */
#define STARTS_VIEW "%s.%u"

/* redis-benchmark and valkey-benchmark: in full, with -q, or with --csv. */
#include "run/benchmark/presets/report.h"

#define CELL ",\"([0-9.]+)\""

static void add_latency(Report *report, const char *name, const char *number, const char *line)
{
    report_add(report, (Figure){name, number, "ms", line, REPEATS_PARTS, .is_latency = true});
}

static void read_output(Report *report, const char *output)
{
    FOR_EACH_MATCH (found, report,
                    "^(?|(?:.*: )?" NUMBER " requests per second|\".*?\",\"" NUMBER "\").*",
                    output) {
        report_add(report, (Figure){NULL, found[1], NULL, found[0], .repeats = REPEATS_PARTS});
    }
    FOR_EACH_MATCH (found, report, " requests per second, p50=([0-9.]+) msec", output) {
        add_latency(report, "p50", found[1], found[0]);
    }
    FOR_EACH_MATCH (found, report,
                    "^(?| +avg +min +p50 +p95 +p99 +max\\n +(\\S+) +(\\S+) +(\\S+) +(\\S+) +(\\S+)|"
                    "\".*?\",\"[0-9.]+\"" CELL CELL CELL CELL CELL ")",
                    output) {
        add_latency(report, "latency", found[1], found[0]);
        add_latency(report, "p50", found[3], found[0]);
        add_latency(report, "p95", found[4], found[0]);
        add_latency(report, "p99", found[5], found[0]);
    }
}

const Preset redis_benchmark_preset = {
    .name = "redis-benchmark",
    .read = read_output,
    .failure = "^Error(?::| from server| writing)|^Could not connect to|All clients disconnected",
    .fixed_work = "(?:redis|valkey)-benchmark\\s",
    .unsound =
        "(?:redis|valkey)-benchmark" THEN_OPTION "--threads +['\"]?[^0\\s]|multi-thread: yes",
    .why_unsound =
        "redis-benchmark with --threads sees that a test is over only every 250 ms, so its "
        "rates and its run's length come in steps. Leave out --threads; -P 16 makes more "
        "load from one thread",
};

/* The requests of continuous profiling. */
#include "dispatch/requests/requests.h"

#include "profile/analysis/summary.h"
#include "profile/formats/packed.h"
#include "profile/threads.h"
#include "report/period.h"
#include "store/continuous.h"

static bool store_profile(const Exchange *exchange, ProtobufCBinaryData packed,
                          ContinuousInterval *interval, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(packed.data, packed.len);
    g_autoptr(Profile) profile = profile_unpack(bytes, error);
    if (profile == NULL) {
        return false;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(Summary) summary = summary_new(profile, threads, NULL);
    if (profile->unit != PROFILE_UNIT_NS || summary->active > (double)INT64_MAX / 2) {
        return error_set(error, ERROR_INPUT, "the interval's profile is not one of CPU time");
    }
    const FunctionSummary *hottest = summary->functions->pdata[0];
    interval->cpu_ns = (uint64_t)summary->active;
    interval->hottest = arena_text(exchange->arena, hottest->name);
    interval->blob = arena_keep(
        exchange->arena,
        blob_store_put_bytes(exchange->services->blobs, packed.data, packed.len, error), g_free);
    return interval->blob != NULL;
}

bool request_add_interval(Exchange *exchange, GError **error)
{
    const Pb__AddInterval *request = exchange->request->add_interval;
    if (request->started_at_us < 0 || request->finished_at_us < request->started_at_us ||
        request->finished_at_us > CONTINUOUS_LAST_US || request->pid > INT32_MAX ||
        request->samples > UINT32_MAX) {
        return error_set(error, ERROR_INPUT, "the interval's times or counts are impossible");
    }
    ContinuousInterval interval = {
        .token = request->token,
        .labels = profile_labels_json(exchange->arena, request->labels, request->n_labels),
        .host = request->host,
        .program = request->program,
        .pid = request->pid,
        .started_at_us = request->started_at_us,
        .finished_at_us = request->finished_at_us,
        .samples = request->samples,
    };
    if (request->has_profile && !store_profile(exchange, request->profile, &interval, error)) {
        return false;
    }
    g_autoptr(Txn) txn = store_begin(exchange->services->store);
    continuous_add(txn, &interval);
    return txn_commit(txn, error);
}

/* Returns the blob of the sum. */
static char *add_up(const Exchange *exchange, const GPtrArray *parts, GError **error)
{
    BlobStore *blobs = exchange->services->blobs;
    const Profile *sum = period_add_up(exchange->arena, blobs, parts, error);
    g_autoptr(GBytes) packed = sum != NULL ? profile_pack(sum) : NULL;
    return packed == NULL ? NULL
                          : arena_keep(exchange->arena,
                                       blob_store_put_bytes(blobs, g_bytes_get_data(packed, NULL),
                                                            g_bytes_get_size(packed), error),
                                       g_free);
}

static bool find(const Exchange *exchange, ContinuousMatch *match, GError **error)
{
    const Pb__SumIntervals *request = exchange->request->sum_intervals;
    const ContinuousFilter filter = {
        profile_labels_json(exchange->arena, request->labels, request->n_labels),
        CLAMP(request->since_us, 0, CONTINUOUS_LAST_US),
        CLAMP(request->until_us, 0, CONTINUOUS_LAST_US)};
    g_autoptr(Txn) txn = store_read(exchange->services->store);
    *match = continuous_find(txn, exchange->arena, &filter);
    return txn_commit(txn, error);
}

bool request_sum_intervals(Exchange *exchange, GError **error)
{
    ContinuousMatch match;
    if (!find(exchange, &match, error)) {
        return false;
    }
    Pb__IntervalSum *sum = arena_value(exchange->arena, Pb__IntervalSum, PB__INTERVAL_SUM__INIT);
    sum->intervals = match.intervals;
    sum->samples = match.samples;
    sum->started_at_us = match.started_at_us;
    sum->finished_at_us = match.finished_at_us;
    sum->covered_ns = match.covered_ns;
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_INTERVAL_SUM;
    exchange->reply.interval_sum = sum;
    sum->profile = match.blobs->len > 0 ? add_up(exchange, match.blobs, error) : NULL;
    return match.blobs->len == 0 || sum->profile != NULL;
}

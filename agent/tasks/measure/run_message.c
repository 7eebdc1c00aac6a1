#include "tasks/measure/run_message.h"

#include "run/process/counters.h"

#include <math.h>

static Pb__HostState *host_message(Arena *arena, const HostState *host)
{
    Pb__HostState *message = arena_value(arena, Pb__HostState, PB__HOST_STATE__INIT);
    message->has_steal_pct = isfinite(host->steal_pct);
    message->steal_pct = host->steal_pct;
    message->has_cpu_pressure_pct = isfinite(host->cpu_pressure_pct);
    message->cpu_pressure_pct = host->cpu_pressure_pct;
    message->has_load = isfinite(host->load);
    message->load = host->load;
    message->governor = host->governor[0] != '\0' ? arena_text(arena, host->governor) : NULL;
    return message;
}

static void fill_usage(Arena *arena, Pb__Run *run, const Usage *usage)
{
    run->started_at_us = usage->started_at_us;
    run->wall_ns = usage->wall_ns;
    run->user_ns = usage->user_ns;
    run->system_ns = usage->system_ns;
    run->peak_memory_bytes = usage->peak_memory_bytes;
    run->minor_faults = usage->minor_faults;
    run->major_faults = usage->major_faults;
    run->voluntary_switches = usage->voluntary_switches;
    run->involuntary_switches = usage->involuntary_switches;
    run->counters = arena_array(arena, Pb__Counter *, COUNTER_COUNT);
    for (Counter i = 0; i < COUNTER_COUNT; i++) {
        if (usage->counted[i]) {
            Pb__Counter *counter = arena_value(arena, Pb__Counter, PB__COUNTER__INIT);
            counter->name = arena_text(arena, counter_name(i));
            counter->value = usage->counters[i];
            run->counters[run->n_counters++] = counter;
        }
    }
}

static void fill_readings(Arena *arena, Pb__Run *run, const Measurement *measurement)
{
    g_autoptr(GArray) readings = measurement_readings(measurement);
    run->readings = arena_array(arena, Pb__Reading *, readings->len);
    for (guint i = 0; i < readings->len; i++) {
        const Reading *reading = &g_array_index(readings, Reading, i);
        Pb__Reading *message = arena_value(arena, Pb__Reading, PB__READING__INIT);
        message->metric = arena_text(arena, reading->metric);
        message->unit = arena_text(arena, reading->unit);
        message->lower_is_better = reading->better == BETTER_LOWER;
        message->value = reading->value;
        message->has_is_result = message->is_result = reading->is_result;
        message->has_in_goal = message->in_goal = reading->in_goal;
        run->readings[run->n_readings++] = message;
    }
}

Pb__Readout *run_message_readout(Arena *arena, const Measurement *measurement)
{
    Pb__Readout *readout = arena_value(arena, Pb__Readout, PB__READOUT__INIT);
    readout->metric_text = arena_text(arena, measurement->reading.text);
    readout->metric_line = arena_text(arena, measurement->reading.line);
    readout->ambiguous = measurement->reading.ambiguous;
    readout->metric_matches = measurement->reading.matches;
    readout->digest_matches = measurement->digest.matches;
    readout->unit = arena_text(arena, measurement->unit.name);
    readout->has_unit_factor = readout->has_lower_is_better = true;
    readout->unit_factor = measurement->unit.factor;
    readout->lower_is_better = measurement->unit.lower_is_better;
    return readout;
}

Pb__Run *run_message_new(Arena *arena, const Round *round, unsigned side, uint32_t seed)
{
    const Measurement *measurement = &round->runs[side];
    Pb__Run *run = arena_value(arena, Pb__Run, PB__RUN__INIT);
    run->side = side;
    run->round = round->number;
    run->warm_up = round->warm_up;
    run->set_aside = arena_text(arena, round->set_aside);
    run->has_interleaved = run->interleaved = round->is_interleaved;
    run->seed = seed;
    run->has_seed = seed != 0;
    fill_readings(arena, run, measurement);
    run->host = host_message(arena, &measurement->host);
    fill_usage(arena, run, &measurement->usage);
    return run;
}

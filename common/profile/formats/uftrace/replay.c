#include "profile/formats/uftrace/replay.h"

#include "base/text/units.h"
#include "profile/tree.h"

/* Depths wrap here, and carry into the address. */
#define DEPTH_RANGE 1024U

/* No thread is expected to be silent for longer. */
#define LONGEST_SILENCE (NS_PER_SECOND * 60 * 60 * 24)

/* Records in one pass of the fast path. Their calls stay in the first-level cache. */
#define BATCH_SIZE 512

typedef struct {
    uint64_t path, key, start;
    uint64_t exit; /* the word of the record that will close it */
} Frame;

struct Replay {
    const Task *task;
    ReplayLimits *limits;
    Contexts contexts;
    uint32_t counted; /* of the contexts, toward the limit */
    Replayed result;

    Frame *frames; /* frames[0] is the root, and frames[depth] the innermost */
    unsigned depth, max_depth;
    uint64_t min_time;
    uint64_t now;     /* of the last record */
    uint64_t horizon; /* records after this time need the slow path */
    unsigned next_moment;
    uint64_t epoch;      /* shifted, as in a key */
    uint64_t epoch_seen; /* `now` when the epoch began */
    bool started, in_gap;
};

/* The word of an entry at a depth, without its address. A depth that wraps carries into that. */
static uint64_t entry_word(unsigned depth)
{
    return (uint64_t)depth << 6 | RECORD_MAGIC | RECORD_ENTRY;
}

Replay *replay_new(const Task *task, ReplayLimits *limits)
{
    Replay *replay = g_new0(Replay, 1);
    replay->task = task;
    replay->limits = limits;
    replay->min_time = limits->min_time_ns;
    contexts_init(&replay->contexts);
    replay->max_depth = CLAMP(limits->max_depth, DEPTH_RANGE, PROFILE_MAX_DEPTH - 1);
    replay->frames = g_new(Frame, replay->max_depth + 2);
    replay->frames[0] = (Frame){.path = PATH_ROOT, .exit = entry_word(0)};
    replay->epoch = UINT64_C(1) << 48; /* so that no key is 0 */
    replay->result = (Replayed){
        .epochs = g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), 2),
        .unseen = g_array_new(false, false, sizeof(UnseenFrame)),
        .forks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    return replay;
}

void replayed_clear(Replayed *replayed)
{
    g_clear_pointer(&replayed->tree, call_tree_free);
    g_clear_pointer(&replayed->keys, g_array_unref);
    g_clear_pointer(&replayed->epochs, g_array_unref);
    g_clear_pointer(&replayed->unseen, g_array_unref);
    g_clear_pointer(&replayed->forks, g_hash_table_unref);
}

static void count_contexts(Replay *replay)
{
    uint32_t count = contexts_count(&replay->contexts);
    if (count > replay->counted) {
        atomic_fetch_add(&replay->limits->contexts, count - replay->counted);
        replay->counted = count;
    }
}

/* The heart of the reader. It waits for no memory but the records and the stack, and returns
 * the end of the calls that it listed. Moves `*next` past the records that it took. */
static G_GNUC_NO_INLINE Call *take_batch(Replay *replay, const Record **next, const Record *end,
                                         Call *call)
{
    const Record *record = *next;
    Frame *top = &replay->frames[replay->depth];
    uint64_t entry = entry_word(replay->depth);
    uint64_t now = replay->now;
    for (; record < end; record++) {
        uint64_t time = record->time;
        uint64_t word = record->word;
        if (G_UNLIKELY(time < now || time > replay->horizon)) {
            break;
        }
        if ((uint16_t)word == (uint16_t)entry) {
            uint64_t key = (word - entry) >> 16 | replay->epoch;
            uint64_t path = path_extend(top->path, key);
            __builtin_prefetch(contexts_home(&replay->contexts, path));
            if (record + 1 < end && record[1].word == word + RECORD_EXIT &&
                G_LIKELY(record[1].time - time <= replay->horizon - time)) {
                now = (++record)->time;
                *call = (Call){path, now - time, top->path, key};
                call += now - time >= replay->min_time;
                continue;
            }
            *++top = (Frame){path, key, time, word + RECORD_EXIT};
            entry += 1 << 6;
        } else if (G_LIKELY(word == top->exit)) {
            *call = (Call){top->path, time - top->start, top[-1].path, top->key};
            call += time - top->start >= replay->min_time;
            top--;
            entry -= 1 << 6;
        } else {
            break;
        }
        now = time;
    }
    replay->now = now;
    replay->depth = top - replay->frames;
    *next = record;
    return call;
}

const Record *replay_run(Replay *replay, const Record *record, const Record *end)
{
    if (!replay->started || replay->in_gap) {
        return record;
    }
    for (const Record *stop = record; record == stop && record < end;) {
        /* No batch is long enough to overflow the stack. */
        stop = record + MIN(MIN(end - record, BATCH_SIZE), replay->max_depth - replay->depth);
        if (stop == record) {
            break;
        }
        Call calls[BATCH_SIZE];
        const Call *last = take_batch(replay, &record, stop, calls);
        contexts_add_calls(&replay->contexts, calls, last - calls);
    }
    count_contexts(replay);
    return record;
}

/* The fast path must not close a frame without an address, nor the root. Their `exit` is a word
 * that it takes for an entry. */
static void push(Replay *replay, uint64_t key, uint64_t time)
{
    uint64_t exit = KEY_EPOCH(key) == EPOCH_SPECIAL
                        ? entry_word(replay->depth + 1)
                        : (key << 16) + entry_word(replay->depth) + RECORD_EXIT;
    Frame *frame = &replay->frames[++replay->depth];
    *frame = (Frame){path_extend(frame[-1].path, key), key, time, exit};
}

static Call innermost_call(const Replay *replay, uint64_t duration)
{
    const Frame *frame = &replay->frames[replay->depth];
    return (Call){frame->path, duration, frame[-1].path, frame->key};
}

static void pop(Replay *replay, uint64_t time, uint64_t min_time)
{
    Call call = innermost_call(replay, time - replay->frames[replay->depth].start);
    if (call.duration >= min_time) {
        contexts_add_calls(&replay->contexts, &call, 1);
    }
    replay->depth--;
}

/* Closes frames that got no exit, or opens those that got no entry. */
static void settle_depth(Replay *replay, unsigned depth, uint64_t time)
{
    while (replay->depth > depth) {
        pop(replay, time, replay->min_time);
    }
    while (replay->depth < depth) {
        UnseenFrame frame = {.depth = replay->depth, .is_inherited = !replay->started};
        push(replay, (uint64_t)EPOCH_SPECIAL << 48 | replay->result.unseen->len, time);
        g_array_append_val(replay->result.unseen, frame);
        /* These count toward the limit even if they never get a context. */
        atomic_fetch_add_explicit(&replay->limits->contexts, 1, memory_order_relaxed);
    }
}

/* Returns the time charged. */
static uint64_t charge_off_cpu(Replay *replay, const Moment *moment, uint64_t until)
{
    uint64_t end = MIN(moment->end, until);
    if (replay->depth == 0 || moment->time < replay->now || end - moment->time < replay->min_time) {
        return 0;
    }
    Call call = innermost_call(replay, end - moment->time);
    contexts_add_off_cpu(&replay->contexts, &call, moment->kind == MOMENT_PREEMPTED);
    return end - moment->time;
}

static void begin_epoch(Replay *replay, uint64_t time)
{
    GArray *epochs = replay->result.epochs;
    if (replay->now != replay->epoch_seen && epochs->len < EPOCH_SPECIAL) {
        replay->epoch = (uint64_t)epochs->len << 48;
        replay->epoch_seen = replay->now;
        g_array_set_size(epochs, epochs->len + 1);
    }
    g_array_index(epochs, uint64_t, epochs->len - 1) = time;
}

static void remember_stack(Replay *replay, uint32_t child)
{
    GArray *keys = g_array_sized_new(false, false, sizeof(uint64_t), replay->depth);
    for (unsigned depth = 1; depth <= replay->depth; depth++) {
        g_array_append_val(keys, replay->frames[depth].key);
    }
    g_hash_table_insert(replay->result.forks, GUINT_TO_POINTER(child), keys);
}

/* Handles all that happened before `time`, and returns how much of it was off the CPU. */
static uint64_t pass_moments(Replay *replay, uint64_t time)
{
    const GArray *moments = replay->task->moments;
    uint64_t off_cpu = 0;
    replay->horizon = UINT64_MAX;
    for (; replay->next_moment < moments->len; replay->next_moment++) {
        const Moment *moment = &g_array_index(moments, Moment, replay->next_moment);
        if (moment->time >= time) {
            replay->horizon = moment->time;
            break;
        }
        if (moment->kind == MOMENT_FORK) {
            remember_stack(replay, moment->child);
        } else if (moment->kind == MOMENT_DLOPEN) {
            begin_epoch(replay, moment->time);
        } else if (moment->kind == MOMENT_EXEC) {
            settle_depth(replay, 0, MAX(moment->time, replay->now));
            replay->in_gap = false;
            begin_epoch(replay, moment->time);
        } else {
            off_cpu += charge_off_cpu(replay, moment, time);
        }
    }
    return off_cpu;
}

/* In a recording of very deep stacks, the nearest depth at or above the stack's that fits. */
static unsigned true_depth(const Replay *replay, Record record)
{
    unsigned depth = RECORD_DEPTH(record.word);
    unsigned expected = MIN(replay->depth, replay->max_depth - 1);
    return depth > expected ? depth : expected - (expected - depth) % DEPTH_RANGE;
}

static void take_exit(Replay *replay, unsigned depth, uint64_t key, uint64_t time)
{
    if (replay->depth > depth) {
        settle_depth(replay, depth + 1, time);
        uint64_t open = replay->frames[replay->depth].key;
        bool is_unseen = KEY_EPOCH(open) == EPOCH_SPECIAL;
        if (is_unseen) {
            g_array_index(replay->result.unseen, UnseenFrame, KEY_ADDRESS(open)).key = key;
        }
        pop(replay, time, replay->min_time);
        if (is_unseen || KEY_ADDRESS(open) == KEY_ADDRESS(key)) {
            return;
        }
    }
    /* Such as the second return of setjmp, or that of fork in the child. */
    settle_depth(replay, depth, time);
    push(replay, key, time);
    pop(replay, time, replay->min_time);
}

static void open_gap(Replay *replay, uint64_t lost)
{
    replay->result.lost += lost;
    if (replay->started && !replay->in_gap) {
        push(replay, KEY_LOST, replay->now);
        replay->in_gap = true;
    }
}

uint64_t replay_step(Replay *replay, Record record)
{
    RecordType type = RECORD_TYPE(record.word);
    if (type == RECORD_LOST) {
        open_gap(replay, record.word >> 16);
        return 0;
    }
    uint64_t time = MAX(MAX(record.time, replay->now), 1);
    pass_moments(replay, time);
    replay->now = time;
    if (replay->in_gap) {
        pop(replay, time, replay->min_time);
        replay->in_gap = false;
    }
    if (!replay->started) {
        g_array_index(replay->result.epochs, uint64_t, KEY_EPOCH(replay->epoch)) = time;
    }
    if (type == RECORD_EVENT) {
        return 0;
    }
    unsigned depth = true_depth(replay, record);
    uint64_t key = KEY_ADDRESS((record.word >> 16) - depth / DEPTH_RANGE) | replay->epoch;
    if (type == RECORD_ENTRY) {
        settle_depth(replay, depth, time);
        push(replay, key, time);
    } else {
        take_exit(replay, depth, key, time);
    }
    replay->started = true;
    return key;
}

bool replay_expects(const Replay *replay, Record record)
{
    RecordType type = RECORD_TYPE(record.word);
    if (!RECORD_IS_SOUND(record.word) || type == RECORD_LOST) {
        return RECORD_IS_SOUND(record.word) && record.time == 0;
    }
    return record.time - replay->now < LONGEST_SILENCE &&
           (type == RECORD_EVENT || true_depth(replay, record) <= replay->depth);
}

uint64_t replay_time_of(const Replay *replay, uint64_t key)
{
    return g_array_index(replay->result.epochs, uint64_t, KEY_EPOCH(key));
}

Replayed replay_finish(Replay *replay, bool is_whole)
{
    uint64_t end = is_whole ? MAX(replay->now, replay->task->last_time) : replay->now;
    uint64_t off_cpu = pass_moments(replay, end < UINT64_MAX ? end + 1 : end);
    replay->result.last_time = replay->now;
    replay->result.open_calls = replay->depth;
    replay->result.innermost = replay->frames[replay->depth].key;
    replay->result.tail = replay->depth > 0 ? end - replay->now - off_cpu : 0;
    while (replay->depth > 0) {
        pop(replay, end, 0);
    }
    count_contexts(replay);
    Replayed result = replay->result;
    result.keys = g_array_new(false, false, sizeof(uint64_t));
    result.tree = contexts_finish(&replay->contexts, result.keys);
    g_free(replay->frames);
    g_free(replay);
    return result;
}

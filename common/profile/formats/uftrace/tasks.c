#include "profile/formats/uftrace/tasks.h"

#include "base/files.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

/* Damaged files can make a process its own ancestor. */
#define MAX_GENERATIONS 4096

#define PERF_TRAILER_SIZE 16

/* Finds it, or else adds it. */
static Task *tasks_add(Tasks *tasks, uint32_t tid)
{
    Task *task = g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(tid));
    if (task == NULL) {
        task = arena_value(tasks->arena, Task, {.tid = tid, .pid = tasks->first_pid});
        task->moments = arena_vector(tasks->arena, sizeof(Moment));
        task->images = arena_list(tasks->arena);
        g_hash_table_insert(tasks->by_tid, GUINT_TO_POINTER(tid), task);
    }
    return task;
}

/* The switches, names, forks and exits in a `perf-cpuN.dat`. */

static uint32_t u32_at(const char *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static uint64_t u64_at(const char *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static MomentKind switch_kind(uint16_t misc)
{
    if ((misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
        return MOMENT_RESUMED;
    }
    return (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? MOMENT_PREEMPTED : MOMENT_IDLE;
}

static Task *note_alive(Tasks *tasks, uint32_t tid, uint64_t time)
{
    Task *task = tasks_add(tasks, tid);
    task->last_time = MAX(task->last_time, time);
    return task;
}

static void parse_perf_record(Tasks *tasks, struct perf_event_header header, const char *body)
{
    size_t size = header.size - sizeof header;
    if (header.type == PERF_RECORD_SWITCH && size >= PERF_TRAILER_SIZE) {
        Moment moment = {.time = u64_at(body + 8), .kind = switch_kind(header.misc)};
        g_array_append_val(note_alive(tasks, u32_at(body + 4), moment.time)->moments, moment);
    } else if (header.type == PERF_RECORD_COMM && size > 8 + PERF_TRAILER_SIZE) {
        uint64_t time = u64_at(body + size - 8);
        Task *task = note_alive(tasks, u32_at(body + 4), time);
        if (time >= task->name_time) {
            task->name = task->name ?: arena_string(tasks->arena);
            span_text((Span){body + 8, body + size - PERF_TRAILER_SIZE}, task->name);
            task->name_time = time;
        }
    } else if ((header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) && size >= 24) {
        Task *task = note_alive(tasks, u32_at(body + 8), u64_at(body + 16));
        if (header.type == PERF_RECORD_FORK && task->parent_pid != 0) {
            task->parent_tid = u32_at(body + 12);
            task->fork_time = u64_at(body + 16);
        }
    } else if (header.type == PERF_RECORD_LOST && size >= 16) {
        tasks->lost_switches += u64_at(body + 8);
    }
}

/* Adds them to their tasks. Returns whether the file holds nothing but whole records. */
static bool kernel_events_read(Tasks *tasks, const Recording *recording, const char *name)
{
    enum {
        CAPACITY = 2 * UINT16_MAX
    };
    g_auto(Fd) fd = recording_open_file(recording, name);
    g_autofree char *buffer = g_malloc(CAPACITY);
    size_t held = 0;
    for (ssize_t got; fd >= 0 && (got = read(fd, buffer + held, CAPACITY - held)) > 0;) {
        held += (size_t)got;
        size_t at = 0;
        for (struct perf_event_header header; at + sizeof header <= held; at += header.size) {
            memcpy(&header, buffer + at, sizeof header);
            if (header.size < sizeof header) {
                return false;
            }
            if (at + header.size > held) {
                break;
            }
            parse_perf_record(tasks, header, buffer + at + sizeof header);
        }
        held -= at;
        memmove(buffer, buffer + at, held);
    }
    return fd >= 0 && held == 0;
}

const Task *tasks_find(const Tasks *tasks, uint32_t tid)
{
    return g_hash_table_lookup(tasks->by_tid, GUINT_TO_POINTER(tid));
}

const Image *tasks_image_at(const Tasks *tasks, uint32_t pid, uint64_t time)
{
    const Task *process = tasks_find(tasks, pid);
    for (int generation = 0; process != NULL && generation < MAX_GENERATIONS; generation++) {
        for (unsigned i = process->images->len; i-- > 0;) {
            const Image *image = process->images->pdata[i];
            if (image->time <= time || (i == 0 && process->parent_pid == 0)) {
                return image;
            }
        }
        time = process->fork_time;
        process = tasks_find(tasks, process->parent_pid);
    }
    return NULL;
}

/* What follows `key` in a line of task.txt; "" if it is not there. */
static const char *field(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    return found != NULL ? found + strlen(key) : "";
}

static uint32_t id_field(const char *line, const char *key)
{
    return (uint32_t)g_ascii_strtoull(field(line, key), NULL, 10);
}

static uint64_t time_field(const char *line)
{
    char *rest = NULL;
    uint64_t seconds = g_ascii_strtoull(field(line, " timestamp="), &rest, 10);
    return seconds * NS_PER_SECOND + (*rest == '.' ? g_ascii_strtoull(rest + 1, NULL, 10) : 0);
}

static char *path_field(Arena *arena, const char *line)
{
    const char *start = field(line, "name=\"");
    const char *end = strrchr(start, '"');
    return arena_keep(arena, span_copy((Span){start, end ?: strchr(start, 0)}), g_free);
}

static char *image_id_field(Arena *arena, const char *line)
{
    const char *id = field(line, " sid=");
    return arena_keep(arena, g_strndup(id, strspn(id, "0123456789abcdef")), g_free);
}

static void parse_image(Tasks *tasks, GHashTable *images, const char *line)
{
    uint32_t pid = id_field(line, " pid=");
    tasks->first_pid = tasks->first_pid != 0 ? tasks->first_pid : pid;
    Image *image = arena_array(tasks->arena, Image, 1);
    *image =
        (Image){time_field(line), image_id_field(tasks->arena, line),
                path_field(tasks->arena, line), arena_vector(tasks->arena, sizeof(OpenedLibrary))};
    g_hash_table_replace(images, image->id, image);

    Task *task = tasks_add(tasks, pid);
    task->pid = pid;
    task->last_time = MAX(task->last_time, image->time);
    g_ptr_array_add(task->images, image);
    g_array_append_vals(task->moments, &(Moment){.time = image->time, .kind = MOMENT_EXEC}, 1);
}

static void parse_dlopen(Tasks *tasks, GHashTable *images, const char *line)
{
    Image *image = g_hash_table_lookup(images, image_id_field(tasks->arena, line));
    if (image != NULL) {
        OpenedLibrary library = {
            time_field(line), g_ascii_strtoull(field(line, " base="), NULL, 16),
            tasks_add(tasks, id_field(line, " tid="))->pid, path_field(tasks->arena, line)};
        g_array_append_val(image->opened, library);
    }
}

static void parse_task_list(Tasks *tasks, char *text)
{
    g_autoptr(GHashTable) images = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *line; (line = recording_next_line(&text)) != NULL;) {
        if (g_str_has_prefix(line, "SESS ")) {
            parse_image(tasks, images, line);
        } else if (g_str_has_prefix(line, "DLOP ")) {
            parse_dlopen(tasks, images, line);
        } else if (g_str_has_prefix(line, "TASK ")) {
            tasks_add(tasks, id_field(line, " tid="))->pid = id_field(line, " pid=");
        } else if (g_str_has_prefix(line, "FORK ")) {
            Task *child = tasks_add(tasks, id_field(line, " pid="));
            child->pid = child->tid;
            child->parent_pid = child->parent_tid = id_field(line, " ppid=");
            child->fork_time = time_field(line);
        }
    }
}

static int compare_moments(gconstpointer left, gconstpointer right)
{
    const Moment *a = left;
    const Moment *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Turns each switch out and the switch in after it into one moment, and drops all others. */
static void pair_switches(GArray *moments)
{
    g_array_sort(moments, compare_moments);
    Moment *all = (Moment *)moments->data;
    Moment *out = NULL;
    for (unsigned i = 0; i < moments->len; i++) {
        if (all[i].kind == MOMENT_RESUMED && out != NULL) {
            out->end = all[i].time;
        }
        if (all[i].kind <= MOMENT_RESUMED) {
            out = all[i].kind == MOMENT_RESUMED ? NULL : &all[i];
        }
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < moments->len; i++) {
        if (all[i].kind > MOMENT_RESUMED || all[i].end != 0) {
            all[kept++] = all[i];
        }
    }
    g_array_set_size(moments, kept);
}

static void add_dlopen_moments(Task *task, const Image *image)
{
    for (unsigned i = 0; image != NULL && i < image->opened->len; i++) {
        Moment moment = {.time = g_array_index(image->opened, OpenedLibrary, i).time,
                         .kind = MOMENT_DLOPEN};
        g_array_append_val(task->moments, moment);
    }
}

/* Tells a thread of the libraries that its process opened, and its parent of the fork. */
static void share_moments(Tasks *tasks, Task *task)
{
    const Task *process = tasks_add(tasks, task->pid);
    if (process->parent_pid != 0) {
        add_dlopen_moments(task, tasks_image_at(tasks, task->pid, process->fork_time));
    }
    for (unsigned i = 0; i < process->images->len; i++) {
        add_dlopen_moments(task, process->images->pdata[i]);
    }
    if (task->parent_tid != 0) {
        Moment moment = {.time = task->fork_time, .child = task->tid, .kind = MOMENT_FORK};
        g_array_append_val(tasks_add(tasks, task->parent_tid)->moments, moment);
    }
}

static int compare_tasks(gconstpointer left, gconstpointer right, gpointer first_pid)
{
    const Task *a = *(const Task *const *)left;
    const Task *b = *(const Task *const *)right;
    /* Ids wrap around, so count from the first. */
    uint32_t a_place = a->tid - GPOINTER_TO_UINT(first_pid);
    uint32_t b_place = b->tid - GPOINTER_TO_UINT(first_pid);
    return (a_place > b_place) - (a_place < b_place);
}

static void read_listed_file(Tasks *tasks, const Recording *recording, const char *name)
{
    uint32_t tid = (uint32_t)g_ascii_strtoull(name, NULL, 10);
    g_autofree char *calls_name = g_strdup_printf("%u.dat", tid);
    if (g_str_equal(name, calls_name)) {
        g_ptr_array_add(tasks->recorded, tasks_add(tasks, tid));
    } else if (text_matches_glob("perf-cpu*.dat", name)) {
        tasks->has_broken_switches |= !kernel_events_read(tasks, recording, name);
    }
}

Tasks *tasks_read(const Recording *recording, GError **error)
{
    g_auto(GStrv) names = files_list(recording->folder, error);
    if (names == NULL) {
        return NULL;
    }
    Arena *arena = recording->arena;
    Tasks *tasks = arena_value(
        arena, Tasks, {arena, arena_table(arena, NULL, NULL), .recorded = arena_list(arena)});
    g_autofree char *list = recording_read_text(recording, "task.txt");
    parse_task_list(tasks, list);
    for (GStrv name = names; *name != NULL; name++) {
        read_listed_file(tasks, recording, *name);
    }
    g_ptr_array_sort_with_data(tasks->recorded, compare_tasks, GUINT_TO_POINTER(tasks->first_pid));
    for (unsigned i = 0; i < tasks->recorded->len; i++) {
        share_moments(tasks, tasks->recorded->pdata[i]);
    }
    for (unsigned i = 0; i < tasks->recorded->len; i++) {
        pair_switches(((Task *)tasks->recorded->pdata[i])->moments);
    }
    return tasks;
}

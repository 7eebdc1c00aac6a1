#include "capture/kind.h"

#include "base/command/choice.h"
#include "base/text/units.h"
#include "capture/subject.h"

#define KIND_ADDRESS(name) &name##_kind,

const CaptureKind *const capture_kinds[] = {CAPTURE_KINDS(KIND_ADDRESS) NULL};

#define KIND_NAME(name) #name,
static const char *const names[] = {CAPTURE_KINDS(KIND_NAME) NULL};

const CaptureKind *capture_kind_find(const char *name, GError **error)
{
    unsigned index = 0;
    return choice_read("--kind", name, names, &index, error) ? capture_kinds[index] : NULL;
}

bool capture_record(const CaptureKind *kind, Capture *capture, GError **error)
{
    const bool recorded = kind->record(capture, error);
    subject_close(capture);
    if (capture->end == CAPTURE_TOO_LARGE) {
        capture_note(capture, "The recording was ended after %s, at its size limit of %s. %s.",
                     units_duration((double)capture->wall_ns).text,
                     units_bytes((double)capture->request->max_bytes).text,
                     (kind->heeds & HEEDS_MIN_TIME) != 0
                         ? "Leave out short calls with --min-time 10us, or raise --max-size"
                         : "--max-size raises it");
    }
    return recorded;
}

Profile *capture_read(const CaptureKind *kind, const char *folder, const CaptureView *view,
                      GError **error)
{
    const CaptureRequest request = {.is_unattended = true};
    g_auto(Capture) capture = capture_new(&request, folder, -1);
    return kind->read(&capture, &(ProfileOptions){.cost = view->cost, .needs_all = true}, error);
}

G_DEFINE_QUARK(perfctl capture empty, capture_empty)

Capture capture_new(const CaptureRequest *request, const char *folder, int stop_fd)
{
    Arena *arena = arena_new();
    return (Capture){.request = request,
                     .folder = folder,
                     .stop_fd = stop_fd,
                     .arena = arena,
                     .notes = arena_list(arena),
                     .pid_fd = -1,
                     .gate = -1};
}

void capture_clear(Capture *capture)
{
    g_clear_pointer(&capture->arena, arena_free);
}

const char *capture_path(const Capture *capture, const char *name)
{
    return arena_printf(capture->arena, "%s/%s", capture->folder, name);
}

double capture_ns(struct timeval time)
{
    return (double)time.tv_sec * NS_PER_SECOND + (double)time.tv_usec * NS_PER_US;
}

void capture_note(Capture *capture, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *note = arena_keep(capture->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(capture->notes, note, g_str_equal, NULL)) {
        g_ptr_array_add(capture->notes, note);
    }
}

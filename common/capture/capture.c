#include "capture/capture.h"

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

/* Text files compiled into the program. The build gives each library LIB that has SQL, script or
 * style files an array `LIB_files`, sorted by path and ended by a NULL path. */
#pragma once

typedef struct {
    const char *path; /* from the library's folder */
    const char *text;
} EmbeddedFile;

/* Asking for a path that is not there is a bug, and aborts. */
const char *embedded_text(const EmbeddedFile *files, const char *path);

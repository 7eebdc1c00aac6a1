/* The libraries for sockets, SQL, HTTP and archives bring some forty others with them, and loading
 * those takes as long as reading 100 MB of a recording. So each is loaded when it is first called.
 * CMakeLists.txt lists them. */
#pragma once

/* For a process that must go on later even if it can open no more files. */
void late_libraries_load(void);

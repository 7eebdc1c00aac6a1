# GLib's wrapper allocates for each match, which would take longer than reading the line.
pkg_check_modules(pcre2 QUIET IMPORTED_TARGET libpcre2-8)
if(NOT pcre2_FOUND)
  message(FATAL_ERROR "libpcre2-8 is missing. Run deploy/install-deps.")
endif()
folder_library(logs base stats PkgConfig::pcre2)

# The helpers for spans are quick only where they are inlined, and know their text's length.
if(NOT PERFCTL_SANITIZE)
  target_compile_options(logs PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

find_library(IBERTY iberty)
if(NOT IBERTY)
  message(FATAL_ERROR "libiberty is missing. Run deploy/install-deps.")
endif()
folder_library(profile perf PkgConfig::libdw ${IBERTY})

# Packing a frame's fields into vector registers slows the hot loop.
set_source_files_properties(formats/uftrace/replay.c
                            PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

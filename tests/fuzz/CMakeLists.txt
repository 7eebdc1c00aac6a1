# LIBRARY/NAME.c is a target that tests that library. See README.md.
file(GLOB targets CONFIGURE_DEPENDS */*.c)
include_directories(.)

if(NOT PERFCTL_FUZZ)
  add_executable(replay replay.c)
  set_target_properties(replay PROPERTIES ENABLE_EXPORTS ON)
endif()

foreach(source IN LISTS targets)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME library)
  cmake_path(GET source STEM name)
  if(PERFCTL_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} ${library})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS
                                LLVMFuzzerTestOneInput=fuzz_target_${name})
    target_sources(replay PRIVATE ${source})
    target_link_libraries(replay ${library})
  endif()
endforeach()

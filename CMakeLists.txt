cmake_minimum_required(VERSION 3.20)
project(perfctl VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(PERFCTL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(PERFCTL_TESTS "Build the tests" OFF)
option(PERFCTL_FUZZ "Instrument for libFuzzer; needs clang (see tests/fuzz)" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_definitions(_GNU_SOURCE PERFCTL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wformat=2 -Wno-format-nonliteral
                    -Wstrict-prototypes -Wmissing-prototypes)
add_link_options(-Wl,--as-needed)
if(PERFCTL_SANITIZE)
  add_compile_options(-fsanitize=${PERFCTL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PERFCTL_SANITIZE})
endif()
if(PERFCTL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -O1 -Wno-error)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# A package's first check gives other flags for -isystem than its cached result does. Dropping that
# check's variables makes every run of cmake give the same flags, so that none recompiles anything.
function(cache_package package)
  pkg_check_modules(${package} QUIET ${package})
endfunction()

foreach(package glib-2.0 jansson libarchive libczmq libdw libmicrohttpd libpq libprotobuf-c
                libsodium libzmq libzstd yaml-0.1 zlib)
  cache_package(${package})
  pkg_check_modules(${package} QUIET IMPORTED_TARGET ${package})
  if(NOT ${package}_FOUND)
    message(FATAL_ERROR "${package} is missing. Run deploy/install-deps.")
  endif()
endforeach()

# The matching files of the current folder and its rooms: those without a CMakeLists.txt.
function(own_files result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  file(GLOB inner_projects RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(inner IN LISTS inner_projects)
    cmake_path(GET inner PARENT_PATH inner)
    list(FILTER files EXCLUDE REGEX "^${inner}/")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Compiles the folder's SQL, script and style files into `NAME_files` (see base/embedded.h).
function(embed_files name)
  own_files(files *.sql *.js *.css *.sh)
  if(NOT files)
    return()
  endif()
  set(source "#include \"base/embedded.h\"\nconst EmbeddedFile ${name}_files[] = {\n")
  foreach(file IN LISTS files)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND source "{\"${file}\", (const char *)(const unsigned char[]){${bytes}0}},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded.c CONTENT "${source}{0, 0}};\n")
  target_sources(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
endfunction()

# Makes the current folder one library, which may use only the libraries listed after its name.
# A main.c belongs to a program and stays out.
function(folder_library name)
  own_files(sources *.c)
  list(REMOVE_ITEM sources main.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_link_libraries(${name} PUBLIC ${ARGN})
  embed_files(${name})
endfunction()

add_subdirectory(proto)
file(GLOB folders CONFIGURE_DEPENDS common/*/CMakeLists.txt controller/*/CMakeLists.txt
     agent/CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(deploy)
add_subdirectory(tests/bench EXCLUDE_FROM_ALL)

if(PERFCTL_SANITIZE MATCHES thread)
  add_subdirectory(tests/threads)
endif()
if(PERFCTL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PERFCTL_TESTS OR PERFCTL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

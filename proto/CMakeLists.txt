find_program(PROTOC protoc-c)
if(NOT PROTOC)
  message(FATAL_ERROR "protoc-c is missing. Run deploy/install-deps.")
endif()
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM stem)
  list(APPEND generated ${stem}.pb-c.c ${stem}.pb-c.h)
endforeach()
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. ${schemas}
  DEPENDS ${schemas}
  VERBATIM)
add_library(proto STATIC ${generated})
target_include_directories(proto SYSTEM PUBLIC ${CMAKE_BINARY_DIR})
target_link_libraries(proto PUBLIC PkgConfig::libprotobuf-c)

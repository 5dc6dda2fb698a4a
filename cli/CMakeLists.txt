# The `latens` command. Each folder but common/ and tables/ is a family of commands.
pkg_check_modules(COMMAND_NEEDS REQUIRED IMPORTED_TARGET popt)

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */*.c)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE families)
list(REMOVE_DUPLICATES families)
list(REMOVE_ITEM families common tables)
list(TRANSFORM families REPLACE ".+" "FAMILY(\\0)")
list(JOIN families " " families)
file(CONFIGURE OUTPUT families.h CONTENT "#define EACH_FAMILY(FAMILY) ${families}\n")

# All but main(), for the fuzzers to link too.
list(REMOVE_ITEM sources common/main.c)
add_library(latens_command_parts STATIC ${sources})
target_include_directories(latens_command_parts PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                                                       ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(latens_command_parts PUBLIC latens_static latens_internal
                                                  PkgConfig::COMMAND_NEEDS)

add_executable(latens_command common/main.c)
set_target_properties(latens_command PROPERTIES OUTPUT_NAME latens)
target_link_libraries(latens_command PRIVATE latens_command_parts)

if(SKBUILD)
  install(TARGETS latens_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS latens_command)
endif()

# Each NAME.c is a libFuzzer program, fuzz_NAME. As a test, it replays the files of seeds/NAME,
# the examples and the stored files.

file(GLOB programs CONFIGURE_DEPENDS *.c)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support STATIC ${support_sources})
target_include_directories(fuzz_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzz_support PUBLIC latens_command_parts faults_jobs)

if(NOT LATENS_FUZZERS)
  # Compiled all the same, so that the linters know them.
  target_sources(fuzz_support PRIVATE ${programs})
  return()
endif()

# Only what reads or checks a file steers the search; the kernels would merely slow it.
set(top ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE steering CONFIGURE_DEPENDS ${top}/src/formats/*.c ${top}/src/lang/*.c
     ${top}/src/run/*.c ${top}/cli/tables/*.c)
file(GLOB models CONFIGURE_DEPENDS ${top}/src/graph/*.c ${top}/src/hmm/*.c ${top}/src/ssm/*.c
     ${top}/src/hmm/fit/*.c ${top}/src/ssm/fit/*.c)
list(APPEND steering ${models})
foreach(name base/archive base/date base/number bayes/fields bayes/notation crf/data crf/model
             data/dates data/order data/spelling)
  list(APPEND steering ${top}/src/${name}.c)
endforeach()
list(FILTER steering EXCLUDE REGEX "\\.simd\\.c$")
set_property(SOURCE ${steering} DIRECTORY ${top} ${top}/cli
             APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

add_custom_target(fuzzers)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  add_executable(fuzz_${name} ${program})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} WORKING_DIRECTORY ${top}
           COMMAND fuzz_${name} -runs=0 tests/fuzz/seeds/${name} examples tests/python/stored)
endforeach()

# Small jobs that call every public function, run with failing allocations and from many threads.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB sources CONFIGURE_DEPENDS jobs/*.c)
add_library(faults_jobs STATIC ${sources})
target_include_directories(faults_jobs PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(faults_jobs PUBLIC LATENS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(faults_jobs PUBLIC latens_static latens_internal PkgConfig::CMOCKA)

add_executable(faults_test_threads test_threads.c)
target_link_libraries(faults_test_threads PRIVATE faults_jobs)
target_link_options(faults_test_threads PRIVATE LINKER:--wrap=lt_parallel_for)

add_executable(faults_test_allocations test_allocations.c allocator.c choice.c commands.c
               ${PROJECT_SOURCE_DIR}/cli/common/main.c)
set_source_files_properties(${PROJECT_SOURCE_DIR}/cli/common/main.c PROPERTIES
                            COMPILE_DEFINITIONS main=command_main)
target_link_libraries(faults_test_allocations PRIVATE faults_jobs latens_command_parts)

add_executable(faults_test_host test_host.c)
add_dependencies(faults_test_host latens_shared)
target_compile_definitions(faults_test_host PRIVATE LATENS_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           LATENS_SHARED_LIBRARY="$<TARGET_FILE:latens_shared>")
target_link_libraries(faults_test_host PRIVATE latens_internal PkgConfig::CMOCKA ${CMAKE_DL_LIBS})

foreach(name faults_test_threads faults_test_allocations faults_test_host)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
set_tests_properties(faults_test_allocations PROPERTIES
                     ENVIRONMENT LATENS_FAILED=${CMAKE_CURRENT_BINARY_DIR}/failed.txt)

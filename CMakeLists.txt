cmake_minimum_required(VERSION 3.21)
project(latens VERSION 0.1.0 LANGUAGES C DESCRIPTION "Inference of what is hidden behind data")

option(LATENS_TESTS "Build the C tests" OFF)
option(LATENS_FUZZERS "Build the fuzzers with the tests; needs clang" OFF)
option(LATENS_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_definitions(_GNU_SOURCE)
# Fused multiply-adds are written out, so that results do not depend on the compiler's choices.
add_compile_options(-Wall -Wextra -Wconversion -ffp-contract=off -fno-math-errno -fopenmp-simd
                    $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>
                    $<$<BOOL:${LATENS_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LATENS_NEEDS IMPORTED_TARGET sleef jansson expat zlib libutf8proc)
if(NOT LATENS_NEEDS_FOUND)
  message(FATAL_ERROR "latens needs SLEEF, Jansson, Expat, zlib, utf8proc and popt, with their "
    "headers. On Debian: apt-get install libsleef-dev libjansson-dev libexpat1-dev zlib1g-dev "
    "libutf8proc-dev libpopt-dev")
endif()
# utf8proc's pkg-config file passes on a flag that is meant for its own build.
list(REMOVE_ITEM LATENS_NEEDS_CFLAGS_OTHER -DUTF8PROC_EXPORTS)
set_property(TARGET PkgConfig::LATENS_NEEDS PROPERTY INTERFACE_COMPILE_OPTIONS
                                                     ${LATENS_NEEDS_CFLAGS_OTHER})

include(cmake/library.cmake)
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
file(GLOB parts CONFIGURE_DEPENDS cli/CMakeLists.txt python/CMakeLists.txt examples/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
if(LATENS_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  add_subdirectory(tests/faults)
  add_subdirectory(tests/fuzz)
endif()

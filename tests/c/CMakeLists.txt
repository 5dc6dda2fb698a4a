# Each <area>/test_*.c is a cmocka program, named <area>_test_*. The other sources of its folder
# (references, generators) and those of support/ are linked to it.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
add_compile_definitions(LATENS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
latens_compile(test_support support ${support_sources})

file(GLOB areas LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
list(REMOVE_ITEM areas support CMakeLists.txt)
foreach(area IN LISTS areas)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.c)
  set(programs ${sources})
  list(FILTER programs INCLUDE REGEX "/test_[^/]*$")
  list(FILTER sources EXCLUDE REGEX "/test_[^/]*$")
  latens_compile(${area}_aids aids ${sources})
  foreach(program IN LISTS programs)
    cmake_path(GET program STEM stem)
    add_executable(${area}_${stem} ${program} ${aids} ${support})
    target_link_libraries(${area}_${stem} PRIVATE latens_static latens_internal PkgConfig::CMOCKA)
    add_test(NAME ${area}_${stem} COMMAND ${area}_${stem})
  endforeach()
endforeach()

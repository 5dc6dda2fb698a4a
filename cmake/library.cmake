# The library, static and shared. Files named *.simd.c are compiled once per kernel set.

set(LATENS_KERNEL_SETS base)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND LATENS_KERNEL_SETS avx2 avx512)
endif()
set(LATENS_FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
set(LATENS_FLAGS_avx512 ${LATENS_FLAGS_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)

add_library(latens_internal INTERFACE)
target_include_directories(latens_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                     ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(latens_internal INTERFACE PkgConfig::LATENS_NEEDS)

# Compiles the sources that follow `result`, and lists their objects in it.
function(latens_compile name result)
  set(plain ${ARGN})
  set(kernels ${ARGN})
  list(FILTER plain EXCLUDE REGEX "\\.simd\\.c$")
  list(FILTER kernels INCLUDE REGEX "\\.simd\\.c$")
  set(targets "")
  if(plain)
    add_library(${name}_plain OBJECT ${plain})
    list(APPEND targets ${name}_plain)
  endif()
  if(kernels)
    foreach(set IN LISTS LATENS_KERNEL_SETS)
      add_library(${name}_${set} OBJECT ${kernels})
      target_compile_definitions(${name}_${set} PRIVATE LT_KERNEL_SET=${set})
      target_compile_options(${name}_${set} PRIVATE ${LATENS_FLAGS_${set}})
      list(APPEND targets ${name}_${set})
    endforeach()
  endif()
  set(objects "")
  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE latens_internal)
    list(APPEND objects $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
latens_compile(latens objects ${sources})
set_source_files_properties(src/base/version.c PROPERTIES
                            COMPILE_DEFINITIONS LT_VERSION="${PROJECT_VERSION}")

add_library(latens_shared SHARED ${objects})
add_library(latens_static STATIC ${objects})
foreach(target latens_shared latens_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME latens)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include>)
  target_link_libraries(${target} PRIVATE ${LATENS_NEEDS_LINK_LIBRARIES} Threads::Threads m)
endforeach()
# The pool's threads and jansson point into the library, so dlclose must leave it in place.
set(stay_loaded $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
target_link_options(latens_shared PRIVATE ${stay_loaded})
target_link_options(latens_static INTERFACE ${stay_loaded})
set_target_properties(latens_shared PROPERTIES
  EXPORT_NAME latens VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(latens_static PROPERTIES EXPORT_NAME static)

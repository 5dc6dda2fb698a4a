# The extension module, for every Python from 3.11 on. Each native/families/<name>.c becomes
# latens._native.<name>. Outside a wheel build, this folder's build directory can be put on
# PYTHONPATH: it links to the package's sources.
option(LATENS_PYTHON "Build the Python package, where Python's headers are found" ON)
if(NOT LATENS_PYTHON)
  return()
endif()
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.11 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  return()
endif()

file(GLOB common CONFIGURE_DEPENDS native/*.c)
file(GLOB families CONFIGURE_DEPENDS native/families/*.c)
set(family_list "")
foreach(family IN LISTS families)
  cmake_path(GET family STEM name)
  string(APPEND family_list "FAMILY(${name})\n")
endforeach()
file(CONFIGURE OUTPUT families.inc CONTENT "${family_list}")

set(package ${CMAKE_CURRENT_BINARY_DIR}/latens)
Python_add_library(latens_python MODULE ${common} ${families})
target_compile_definitions(latens_python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(latens_python PRIVATE native ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(latens_python PRIVATE latens_static)
target_link_options(latens_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
set_target_properties(latens_python PROPERTIES
  OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS latens_python DESTINATION latens)
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB entries LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/latens
     CONFIGURE_DEPENDS latens/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/latens/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

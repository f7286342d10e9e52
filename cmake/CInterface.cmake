# Adds the C interface to the library `batchlas`. A program that links the ops writes it from their descriptions.

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "BatchLAS: no C interface, because its writer cannot run in a cross build without an emulator")
  return()
endif()
set(BATCHLAS_HAS_C_INTERFACE ON)

add_executable(batchlas_c_writer src/c/writer/functions.cc src/c/writer/languages.cc src/c/writer/main.cc)
target_link_libraries(batchlas_c_writer PRIVATE batchlas_internal)
target_compile_options(batchlas_c_writer PRIVATE -O0)
# The writer must load this build's library, even if an installed one is on the search path.
target_link_options(batchlas_c_writer PRIVATE LINKER:--disable-new-dtags)

set(written ${generated}/include/batchlas/batchlas.h ${generated}/c_functions.cc ${generated}/include/batchlas/batchlas.f90)
set(template ${PROJECT_SOURCE_DIR}/src/c/writer/batchlas.f90.in)
add_custom_command(OUTPUT ${written} COMMAND batchlas_c_writer ${written} ${template}
                   DEPENDS batchlas_c_writer ${template} VERBATIM)

add_library(batchlas_c OBJECT src/c/call.cc src/c/runtime.cc src/c/sparse.cc ${generated}/c_functions.cc)
set_source_files_properties(${generated}/c_functions.cc PROPERTIES COMPILE_OPTIONS -O1)
target_include_directories(batchlas_c PRIVATE src ${public_includes})
target_compile_options(batchlas_c PRIVATE ${BATCHLAS_SANITIZER_FLAGS})
target_link_libraries(batchlas_c PRIVATE fmt::fmt)
target_sources(batchlas PRIVATE $<TARGET_OBJECTS:batchlas_c>)

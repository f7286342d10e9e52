# The manual: its code blocks, its links and its table of ops.

target_sources(batchlas_tests PRIVATE pages_test.cc)
set_property(SOURCE pages_test.cc TARGET_DIRECTORY batchlas_tests
             APPEND PROPERTY COMPILE_DEFINITIONS "BATCHLAS_SOURCE=\"${PROJECT_SOURCE_DIR}\"")

find_package(Python COMPONENTS Interpreter)
if(NOT Python_FOUND OR BATCHLAS_SANITIZE OR CMAKE_CROSSCOMPILING)
  message(STATUS "BatchLAS: the manual's code is not tested without Python, or in a sanitized or cross build")
  return()
endif()

set(blocks ${CMAKE_CURRENT_SOURCE_DIR}/blocks.py)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT manual.cc COMMAND Python::Interpreter ${blocks} cpp manual.cc
                   DEPENDS ${blocks} ${pages} ${PROJECT_SOURCE_DIR}/examples/kriging.cc VERBATIM)
add_executable(batchlas_manual manual.cc)
target_compile_options(batchlas_manual PRIVATE -O0 -Wno-unused)
target_link_libraries(batchlas_manual PRIVATE BatchLAS::batchlas GTest::gtest GTest::gtest_main)
add_test(NAME manual_cpp COMMAND batchlas_manual --gtest_brief=1)

if(TARGET batchlas_program)
  add_test(NAME manual_shell COMMAND Python::Interpreter ${blocks} shell $<TARGET_FILE:batchlas_program>)
endif()

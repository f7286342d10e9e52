# A program of its own, as it adds a faulty op to the cases.

if(NOT TARGET batchlas_program)
  return()
endif()

add_executable(batchlas_tool_tests harness.cc bench_test.cc extension_test.cc projection_test.cc stored_test.cc thin_test.cc tune_test.cc)
# The first release wrote the files in stored/, and every later one must open them as they are.
target_compile_definitions(batchlas_tool_tests PRIVATE "BATCHLAS_STORED=\"${CMAKE_CURRENT_SOURCE_DIR}/stored\"")
target_link_libraries(batchlas_tool_tests PRIVATE batchlas_tools batchlas_cases batchlas_test_support)
target_compile_options(batchlas_tool_tests PRIVATE -O0)
add_dependencies(batchlas_tool_tests batchlas_program)

add_test(NAME tools COMMAND batchlas_tool_tests --gtest_brief=1)

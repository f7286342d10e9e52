# A program of its own, as it replaces operator new.

add_executable(batchlas_stress_tests failures.cc lifetime_test.cc memory_test.cc)
target_link_libraries(batchlas_stress_tests PRIVATE batchlas_cases batchlas_test_support)
target_compile_options(batchlas_stress_tests PRIVATE ${BATCHLAS_SANITIZER_FLAGS})
# Under qemu-user a program cannot start itself again, and a memory cap is ignored.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(filter --gtest_filter=-Exit*:UnderAMemoryCap.*)
endif()
add_test(NAME stress COMMAND batchlas_stress_tests --gtest_brief=1 ${filter})
# AddressSanitizer takes seconds to mark gigabytes that a plain build never touches.
set_tests_properties(stress PROPERTIES
                     ENVIRONMENT_MODIFICATION "ASAN_OPTIONS=string_append::max_allocation_size_mb=2048")

# The tests of the C interface load the public library as another language would.
find_package(Python COMPONENTS Interpreter)
if(BATCHLAS_HAS_C_INTERFACE AND Python_FOUND AND NOT BATCHLAS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME c COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_functions.py)
  set_tests_properties(c PROPERTIES ENVIRONMENT
    "BATCHLAS_LIBRARY=$<TARGET_FILE:batchlas>;BATCHLAS_HEADER=${generated}/include/batchlas/batchlas.h")
endif()

# One program holds the tests of every folder, except a folder that has a CMakeLists.txt of its own.

set(BATCHLAS_TEST_FOLDERS "" CACHE STRING "The folders of tests/ to build, such as 'ops;select'; empty for all")

find_package(GTest REQUIRED)

# What every test program links. tests/support is included as "support/devices.hh".
add_library(batchlas_test_support STATIC support/devices.cc support/environment.cc)
target_include_directories(batchlas_test_support PUBLIC .)
target_compile_options(batchlas_test_support PUBLIC $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>)
target_link_libraries(batchlas_test_support PUBLIC batchlas_internal GTest::gmock GTest::gtest GTest::gtest_main)

add_executable(batchlas_tests support/support_test.cc)
target_link_libraries(batchlas_tests PRIVATE batchlas_test_support batchlas_cases $<LINK_ONLY:OpenMP::OpenMP_CXX>)
if(BATCHLAS_GPU_BACKEND STREQUAL cuda)
  target_link_libraries(batchlas_tests PRIVATE CUDA::cudart_static)
endif()

set(folders ${BATCHLAS_TEST_FOLDERS})
if(NOT folders)
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
endif()
list(REMOVE_ITEM folders support CMakeLists.txt)

foreach(folder IN LISTS folders)
  if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    message(FATAL_ERROR "BATCHLAS_TEST_FOLDERS names '${folder}', but tests/ has no such folder")
  elseif(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  file(GLOB kernels CONFIGURE_DEPENDS ${folder}/kernel_*.cc)
  list(FILTER sources EXCLUDE REGEX "/(kernel|sycl)_[^/]*$")
  if(BATCHLAS_GPU_BACKEND STREQUAL sycl)
    file(GLOB kernels CONFIGURE_DEPENDS ${folder}/kernel_*.cc ${folder}/sycl_*.cc)
  endif()
  if(NOT BATCHLAS_GPU_BACKEND STREQUAL cuda)
    list(FILTER sources EXCLUDE REGEX "/cuda_[^/]*$")
  endif()
  target_sources(batchlas_tests PRIVATE ${sources})
  if(kernels)
    batchlas_gpu_kernels(batchlas_tests ${kernels})
  endif()
endforeach()

# The long lists run in halves, so that two cores are both busy.
set(filter_host -*emulator*:*sycl*:*gpu*)
# These builds have the same AVX objects as the plain one, which runs every instruction set.
if(BATCHLAS_SANITIZE OR BATCHLAS_GPU_BACKEND STREQUAL emulator)
  string(APPEND filter_host :*cpu_avx*)
endif()
# Those builds sweep the baseline's objects, so the CUDA build on x86-64 need not.
if(BATCHLAS_GPU_BACKEND STREQUAL cuda AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT BATCHLAS_SANITIZE
   AND NOT DEFINED ENV{BATCHLAS_TEST_ALL})
  string(APPEND filter_host :Families.*_cpu_baseline)
endif()
if(BATCHLAS_SANITIZE)
  string(APPEND filter_host :Huge*:LargeSpectra.*)
  # The long sweeps keep the narrowest type, which is real, and the widest, which is complex.
  if(NOT DEFINED ENV{BATCHLAS_TEST_ALL})
    string(APPEND filter_host :Families.*_f64_*:Families.*_c64_*:Calls.*_f64_*:Calls.*_c64_*)
  endif()
endif()
# These fork while other threads live, which ThreadSanitizer does not support.
if(BATCHLAS_SANITIZE STREQUAL thread)
  string(APPEND filter_host :Routes.*:Instruments.*)
endif()
# QEMU is tens of times slower, so the longest sweeps are left out there.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  string(APPEND filter_host :Huge*:Large*:Limits.*:Cholesky.*:Families.Orders*:Families.Copies*:Calls.GiveTheSame*)
endif()
set(filter_stand_in *emulator*:*sycl*)
foreach(part IN ITEMS host stand_in)
  foreach(half RANGE 1)
    add_test(NAME ${part}_${half} COMMAND batchlas_tests --gtest_brief=1 --gtest_filter=${filter_${part}})
    set_tests_properties(${part}_${half} PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${half}")
  endforeach()
endforeach()
add_test(NAME gpu COMMAND batchlas_tests --gtest_brief=1 --gtest_filter=*gpu*:-*emulator*)

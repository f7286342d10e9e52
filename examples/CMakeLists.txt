add_executable(tour tour.cc)
target_link_libraries(tour PRIVATE BatchLAS::batchlas)
add_test(NAME tour COMMAND tour)

if(NOT BATCHLAS_GPU_BACKEND STREQUAL none)
  add_executable(kriging)
  set_target_properties(kriging PROPERTIES LINKER_LANGUAGE CXX)
  batchlas_gpu_kernels(kriging kriging.cc)
  target_link_libraries(kriging PRIVATE BatchLAS::batchlas)
  add_test(NAME kriging COMMAND kriging)
  set_tests_properties(kriging PROPERTIES SKIP_RETURN_CODE 77)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(BATCHLAS_SANITIZE OR CMAKE_CROSSCOMPILING)
  message(STATUS "BatchLAS: no MPI example in a sanitized or cross build")  # Open MPI leaks, and is the host's.
elseif(MPI_FOUND)
  add_executable(mpi_chains mpi_chains.cc)
  target_link_libraries(mpi_chains PRIVATE BatchLAS::batchlas MPI::MPI_CXX)
  # Open MPI must be told that root may run it, and on more ranks than cores. With two items, a rank has none.
  foreach(items IN ITEMS 2 1000)
    add_test(NAME mpi_chains_${items} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:mpi_chains> ${items})
    set_tests_properties(mpi_chains_${items} PROPERTIES TIMEOUT 120 ENVIRONMENT
      "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1")
  endforeach()
else()
  message(STATUS "BatchLAS: no MPI example, because MPI was not found")
endif()

# The Hückel example compares itself with LAPACK, whether or not the library uses one.
find_package(LAPACK QUIET)
find_library(BATCHLAS_LAPACKE_LIBRARY lapacke)
if(NOT LAPACK_FOUND OR NOT BATCHLAS_LAPACKE_LIBRARY)
  message(STATUS "BatchLAS: no Hückel example, because LAPACKE was not found")
  return()
endif()

add_library(huckel_input OBJECT huckel/arguments.cc huckel/graph_file.cc)
target_compile_features(huckel_input PUBLIC cxx_std_20)
add_executable(huckel_check_input huckel/check_input.cc)
target_link_libraries(huckel_check_input PRIVATE huckel_input)
add_executable(huckel huckel/graph.cc huckel/lapack_loop.cc huckel/main.cc huckel/spectra.cc)
target_link_libraries(huckel PRIVATE huckel_input BatchLAS::batchlas ${BATCHLAS_LAPACKE_LIBRARY} LAPACK::LAPACK OpenMP::OpenMP_CXX)

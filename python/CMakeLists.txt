# The Python package. A wheel takes the install component "python". Any other build assembles the package in
# python/batchlas under its build folder, for use through PYTHONPATH.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/batchlas)
file(MAKE_DIRECTORY ${package})

if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(_core ${abi} NOMINSIZE NB_SUPPRESS_WARNINGS src/call.cc src/functions.cc src/library.cc src/lists.cc
                    src/module.cc src/ops.cc src/queues.cc src/session.cc src/sparse.cc src/tensor.cc src/xla.cc)
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE batchlas_internal)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

# The typed functions of batchlas.ops are written from the descriptions in the module, each time that it is linked.
# The module must load this build's library, even if an installed one is on the search path.
set(writer ${CMAKE_CURRENT_SOURCE_DIR}/src/write_ops.py)
set_property(TARGET _core APPEND PROPERTY LINK_DEPENDS ${writer})
add_custom_command(TARGET _core POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E env --modify LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:batchlas_internal>
          ${Python_EXECUTABLE} ${writer} ${PROJECT_SOURCE_DIR}/include/batchlas ${package}
  BYPRODUCTS ${package}/_generated_ops.py
  VERBATIM)

if(SKBUILD)
  install(TARGETS _core batchlas_internal LIBRARY DESTINATION batchlas COMPONENT python)
  install(FILES ${package}/_generated_ops.py DESTINATION batchlas COMPONENT python)
  # pip deletes the environment that it builds in, so the package holds what it needs from there.
  get_target_property(rpath batchlas_internal INSTALL_RPATH)
  list(FILTER rpath EXCLUDE REGEX NOTFOUND)
  set_target_properties(batchlas_internal PROPERTIES INSTALL_RPATH "$ORIGIN;${rpath}" INSTALL_RPATH_USE_LINK_PATH OFF)
  get_target_property(bundled fmt::fmt LOCATION)
  if(BATCHLAS_BUNDLE_OPENMP)
    # It keeps its name, so that a process has one copy, and one number of threads, for us and for PyTorch.
    list(APPEND bundled ${OpenMP_CXX_LIBRARIES})
  endif()
  list(FILTER bundled INCLUDE REGEX "(fmt|omp)[^/]*\\.so[.0-9]*$")
  foreach(library IN LISTS bundled)
    batchlas_soname(${library} name)
    file(REAL_PATH ${library} file)
    install(FILES ${file} RENAME ${name} DESTINATION batchlas COMPONENT python)
  endforeach()
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/batchlas batchlas/*)
  list(REMOVE_ITEM modules __pycache__)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/batchlas/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()

# The Python package. A wheel takes the install component "python". Any other build assembles the package in
# python/batchlas under its build folder, for use through PYTHONPATH.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/batchlas)
file(MAKE_DIRECTORY ${package})

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS src/call.cc src/functions.cc src/library.cc src/lists.cc
                    src/module.cc src/ops.cc src/queues.cc src/session.cc src/sparse.cc src/tensor.cc src/xla.cc)
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE batchlas_internal)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN
                                       INSTALL_RPATH_USE_LINK_PATH ON)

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
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/batchlas batchlas/*)
  list(REMOVE_ITEM modules __pycache__)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/batchlas/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()

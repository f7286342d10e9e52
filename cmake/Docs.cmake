# The target `docs`: Doxygen's reference of the public headers, in html/ under the build folder. A warning fails it.

find_package(Doxygen REQUIRED)

set(DOXYGEN_PROJECT_BRIEF ${PROJECT_DESCRIPTION})
set(DOXYGEN_EXCLUDE_PATTERNS */gpu/port_* */gpu/launch_* */device/detail/*)
set(DOXYGEN_EXCLUDE_SYMBOLS detail erased native runtime)
set(DOXYGEN_EXTRACT_ALL YES)
set(DOXYGEN_HAVE_DOT NO)
set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
set(DOXYGEN_MACRO_EXPANSION YES)
set(DOXYGEN_PREDEFINED BATCHLAS_DEVICE= BATCHLAS_INLINE=)
set(DOXYGEN_QUIET YES)
set(DOXYGEN_STRIP_FROM_INC_PATH ${PROJECT_SOURCE_DIR}/include)
set(DOXYGEN_STRIP_FROM_PATH ${PROJECT_SOURCE_DIR}/include)
set(DOXYGEN_WARN_AS_ERROR YES)
doxygen_add_docs(docs ${PROJECT_SOURCE_DIR}/include ALL)

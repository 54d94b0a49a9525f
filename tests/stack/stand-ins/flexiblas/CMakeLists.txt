cmake_minimum_required(VERSION 3.10)
project(flexiblas C)

# As in FlexiBLAS: EXTRA names the backends, and NAME_LIBRARY gives each one's libraries.
if(NOT FLEXIBLAS_DEFAULT IN_LIST EXTRA)
  message(FATAL_ERROR "the default backend is not among ${EXTRA}")
endif()
add_library(flexiblas SHARED forward.c)
target_compile_definitions(flexiblas PRIVATE BACKEND="lib${${FLEXIBLAS_DEFAULT}_LIBRARY}.so")

if(BLIS IN_LIST EXTRA)
  add_library(flexiblas_blis MODULE forward.c)
  target_compile_definitions(flexiblas_blis PRIVATE BACKEND="libblis.so")
  target_link_libraries(flexiblas_blis -Wl,--no-as-needed ${BLIS_LIBRARY})
  install(TARGETS flexiblas_blis DESTINATION lib/flexiblas)
endif()

string(TOUPPER "${EXTRA}" names)
file(WRITE "${CMAKE_BINARY_DIR}/flexiblasrc" "default = ${FLEXIBLAS_DEFAULT}\n")
file(WRITE "${CMAKE_BINARY_DIR}/tool/flexiblas" "#!/bin/sh\necho '${names}'\n")

enable_testing()
add_test(built test -e libflexiblas.so)

install(TARGETS flexiblas DESTINATION lib)
install(FILES cblas.h DESTINATION include/flexiblas)
install(FILES "${CMAKE_BINARY_DIR}/flexiblasrc" DESTINATION etc)
install(PROGRAMS "${CMAKE_BINARY_DIR}/tool/flexiblas" DESTINATION bin)

find_program(BPF_CLANG NAMES clang-19 clang REQUIRED)
find_program(BPFTOOL bpftool HINTS /usr/sbin REQUIRED)

# 5.10 has all of v3 but the atomics, which kernel.h avoids. Every start pays to verify and compile
# each instruction, so loops stay rolled.
set(flags -target bpf -mcpu=v3 -std=gnu17 -O2 -fno-unroll-loops -g -Wall -Wextra -Wno-unused-parameter -Werror
          -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -I${PROJECT_SOURCE_DIR}/include
          -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
list(JOIN flags "\n" lines)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compile_flags.txt "${lines}\n") # For clang-tidy.

# Linking with bpftool drops the DWARF and keeps the BTF.
add_custom_command(
  OUTPUT tracker.skel.h
  COMMAND ${BPF_CLANG} ${flags} -MD -MT tracker.skel.h -MF tracker.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/tracker.bpf.c -o tracker.debug.o
  COMMAND ${BPFTOOL} gen object tracker.bpf.o tracker.debug.o
  COMMAND ${BPFTOOL} gen skeleton tracker.bpf.o > tracker.skel.h
  DEPENDS tracker.bpf.c
  DEPFILE tracker.d
  COMMENT "Building the BPF object"
  VERBATIM)

add_library(tidemark_bpf INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/tracker.skel.h)
target_include_directories(tidemark_bpf SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
foreach(library bpf elf z)
  find_library(STATIC_${library} lib${library}.a REQUIRED)
  target_link_libraries(tidemark_bpf INTERFACE ${STATIC_${library}})
endforeach()

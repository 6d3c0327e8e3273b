file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tidemark_accounting STATIC ${sources})
target_link_libraries(tidemark_accounting PUBLIC tidemark_base PRIVATE tidemark_bpf)

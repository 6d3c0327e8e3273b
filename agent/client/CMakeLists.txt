# wire.cpp is first, since it must specialise templates before the others use them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tidemark_client STATIC wire.cpp ${sources})
target_link_libraries(tidemark_client PUBLIC tidemark_process tidemark_report PRIVATE tidemark_config_text)

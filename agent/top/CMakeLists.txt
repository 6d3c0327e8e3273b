find_library(NCURSESW ncursesw REQUIRED)
find_library(TINFO tinfo REQUIRED)

add_folder_library(tidemark_top EXCEPT main.cpp terminal.cpp)
target_link_libraries(tidemark_top PUBLIC tidemark_api tidemark_client)

add_executable(tidemark-top main.cpp terminal.cpp)
# The macros of curses.h must reach no other file.
set_target_properties(tidemark-top PROPERTIES UNITY_BUILD OFF)
target_link_libraries(tidemark-top PRIVATE tidemark_top tidemark_cli ${NCURSESW} ${TINFO})
add_dependencies(programs tidemark-top)
install(TARGETS tidemark-top DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)

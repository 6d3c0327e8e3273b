find_library(NCURSESW ncursesw REQUIRED)
find_library(TINFO tinfo REQUIRED)
add_folder_program(tidemark-top tidemark_ui_cli tidemark_ui_top ${NCURSESW} ${TINFO})
# The macros of curses.h must reach no other file.
set_target_properties(tidemark-top PROPERTIES UNITY_BUILD OFF)

# Static and never sanitized, so that it holds next to nothing but what it is told to.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "-static")
add_executable(workload cpu.cpp crews.cpp loops.cpp main.cpp memory.cpp pressure.cpp signals.cpp)

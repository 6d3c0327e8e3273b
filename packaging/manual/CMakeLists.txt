add_executable(fill-manual main.cpp usage.cpp)
set_target_properties(fill-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(fill-manual PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_compile_options(fill-manual PRIVATE -O0) # It runs once, and compiles sooner so.
target_link_libraries(fill-manual PRIVATE tidemark_base)

set(here ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(
  OUTPUT agent.1 agent.1.gz agent.bash agent.zsh agent.fish
  COMMAND fill-manual ${CMAKE_CURRENT_SOURCE_DIR} ${here}
  COMMAND gzip -9nkf ${here}/agent.1
  WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  DEPENDS agent.1.in agent.bash.in agent.zsh.in agent.fish.in
          fill-manual agent tidemark-service tidemark-top tidemark-pools
  COMMENT "Making the man page and the completions from --help"
  VERBATIM)
add_custom_target(manual ALL DEPENDS agent.1.gz)
add_dependencies(programs manual)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${here}/agent.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${here}/agent.bash DESTINATION ${share}/bash-completion/completions RENAME agent)
install(FILES ${here}/agent.fish DESTINATION ${share}/fish/vendor_completions.d)
# Debian's zsh looks in one folder under /usr, and in another under any other prefix.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${here}/agent.zsh\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${share}/zsh/\${folder}\"
       RENAME _agent)")

add_folder_program(agent tidemark_exec_jobserver tidemark_exec_shim tidemark_ui_cli)
if(NOT TIDEMARK_SANITIZE)
  # A static program starts several times faster, and runs when copied alone to another host.
  target_link_options(agent PRIVATE -static-pie)
  # A linker's scattered writes leave the file cached in single pages. A copy, like an installed
  # program, is cached in large folios, and each start maps and unmaps those much more quickly.
  add_custom_command(TARGET agent POST_BUILD COMMAND cp $<TARGET_FILE:agent> agent.copy
                                             COMMAND mv agent.copy $<TARGET_FILE:agent>)
endif()

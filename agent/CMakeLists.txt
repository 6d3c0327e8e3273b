add_custom_target(programs)
add_subfolders()

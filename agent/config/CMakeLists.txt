add_folder_library(tidemark_config PUBLIC tidemark_config_yaml tidemark_measure_proc
  tidemark_scheduler)
install(FILES example.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark)
add_subfolders()

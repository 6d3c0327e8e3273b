add_folder_library(tidemark_ui_cli PUBLIC tidemark_exec_output tidemark_ui_text tidemark_ui_web
  CLI11::CLI11)

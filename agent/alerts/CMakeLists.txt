find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)

add_folder_library(tidemark_alerts)
target_link_libraries(tidemark_alerts
  PUBLIC tidemark_report nlohmann_json::nlohmann_json
  PRIVATE CURL::libcurl OpenSSL::Crypto Threads::Threads)

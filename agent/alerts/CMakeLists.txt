find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)

# Apart, for those who must not link curl.
add_library(tidemark_statsd STATIC statsd.cpp)
target_link_libraries(tidemark_statsd PUBLIC tidemark_report nlohmann_json::nlohmann_json)

add_folder_library(tidemark_alerts EXCEPT statsd.cpp)
target_link_libraries(tidemark_alerts
  PUBLIC tidemark_statsd
  PRIVATE CURL::libcurl OpenSSL::Crypto Threads::Threads)

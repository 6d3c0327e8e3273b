find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL REQUIRED)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
configure_file(openapi.cpp.in openapi.cpp @ONLY)

add_library(tidemark_node STATIC node.cpp)
target_link_libraries(tidemark_node PUBLIC tidemark_report tidemark_accounting)

add_folder_library(tidemark_api EXCEPT node.cpp connections.cpp server.cpp)
target_sources(tidemark_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp)
target_link_libraries(tidemark_api
  PUBLIC tidemark_node tidemark_report nlohmann_json::nlohmann_json PRIVATE tidemark_web OpenSSL::Crypto)

add_library(tidemark_http_server STATIC connections.cpp server.cpp)
target_link_libraries(tidemark_http_server PUBLIC tidemark_api Boost::headers PRIVATE OpenSSL::SSL)
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  target_precompile_headers(tidemark_http_server PRIVATE <boost/asio.hpp> <boost/asio/ssl.hpp> <boost/beast/http.hpp>)
endif()

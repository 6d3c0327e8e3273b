add_executable(tidemark-gateway core_link.cpp main.cpp setup.cpp)
target_link_libraries(tidemark-gateway PRIVATE tidemark_alerts tidemark_http_server)
install(TARGETS tidemark-gateway DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tidemark)

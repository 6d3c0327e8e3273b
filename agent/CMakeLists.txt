find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)

add_subdirectory(base)
add_subdirectory(accounting)
add_subdirectory(process)
add_subdirectory(report)
add_subdirectory(cli)

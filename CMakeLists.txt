cmake_minimum_required(VERSION 3.25)
project(tidemark VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Exact CPU time and peak memory of whole process trees")

set(TIDEMARK_SANITIZE "" CACHE STRING "A list for -fsanitize. The program then links dynamically")
option(TIDEMARK_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
# Libraries' headers are most of the work of compiling and linting, so each target reads them once.
option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -Wno-subobject-linkage
                    -ffunction-sections -fdata-sections
                    -fstack-protector-strong)
add_link_options(LINKER:--gc-sections)
if(TIDEMARK_SANITIZE)
  add_compile_options(-fsanitize=${TIDEMARK_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TIDEMARK_SANITIZE})
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)

# A library of all the sources in the current folder, but those that follow EXCEPT.
function(add_folder_library name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" EXCEPT)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${folder_EXCEPT})
  add_library(${name} STATIC ${sources})
endfunction()

function(add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

include(GNUInstallDirs)
add_subdirectory(bpf)
add_subdirectory(scheduler)
add_subdirectory(agent)
if(TIDEMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Tidemark maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/agent/daemon/share/postinst
                                       ${PROJECT_SOURCE_DIR}/agent/daemon/share/prerm)
include(CPack)

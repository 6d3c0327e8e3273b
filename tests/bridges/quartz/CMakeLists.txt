include(UseJava)
find_package(Java 17 REQUIRED COMPONENTS Development)
get_target_property(CMAKE_JAVA_COMPILE_FLAGS tidemark-quartz JAVAC_FLAGS)
add_jar(quartz_app App.java INCLUDE_JARS tidemark-quartz ${QUARTZ_JAR} OUTPUT_DIR ${PROJECT_BINARY_DIR}/java)

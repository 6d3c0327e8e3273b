# Writes NAME.cpp, whose function `name` gives the text of the file `asset`.
file(READ ${asset} text)
file(WRITE ${name}.cpp "#include \"ui/web/assets.h\"
using namespace std::literals;
std::string_view tidemark::assets::${name}() { return R\"embedded(${text})embedded\"sv; }
")

#include "support/scratch.h"

#include <sys/stat.h>

#include <fstream>

#include "base/files.h"

namespace tidemark::test {

namespace fs = std::filesystem;

Scratch::Scratch() {
  umask(S_IWGRP | S_IWOTH);  // Root refuses a configuration that others can write.
  std::string name = "/var/tmp/tidemark-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
  fs::permissions(path_, fs::perms::all | fs::perms::sticky_bit);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view text) const {
  const fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file) << text;
  return file;
}

std::string Scratch::read(const std::string& name) const {
  return read_file(path_ / name).value_or("");
}

}  // namespace tidemark::test

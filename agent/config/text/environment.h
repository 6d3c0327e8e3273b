// A job's environment variables, from the configuration and from an env file.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

namespace tidemark {

// The variables that a configuration gives a job. Copies share their text, so that many jobs under
// many variables take memory for the sum of the two, and not for their product.
class Environment {
 public:
  // Assignments in the order of a file. The list only grows, so a Layer stays valid.
  class Assignments {
   public:
    void add(std::string name, std::string value);
    [[nodiscard]] const auto& all() const { return all_; }

   private:
    friend Environment;
    std::vector<std::pair<std::string, std::string>> all_;
    std::vector<std::size_t> secret_places_;
  };

  // The first `count` of a file's assignments.
  struct Layer {
    std::shared_ptr<const Assignments> assignments;
    std::size_t count = 0;
  };

  // Puts the assignments that have been made so far on top.
  void add(std::shared_ptr<const Assignments> assignments);

  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  [[nodiscard]] Variables variables() const;
  // The values that were given to variables whose names suggest a secret.
  [[nodiscard]] std::vector<std::string> secrets() const;

 private:
  std::vector<Layer> layers_;  // The last one wins.
};

// Lines of NAME=value, with comments, `export` and quotes. Nothing is expanded. `path` is for
// errors, which quote no value: these files hold secrets.
Result<Variables> parse_env_file(std::string_view text, std::string_view path);

}  // namespace tidemark

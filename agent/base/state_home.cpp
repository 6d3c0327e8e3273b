#include "base/state_home.h"

#include <sys/stat.h>

#include "base/text.h"

namespace tidemark {

std::string state_home(const std::string& home) {
  const std::string chosen = environment("XDG_STATE_HOME");
  return (chosen.starts_with('/') ? chosen : home + "/.local/state") + "/tidemark";
}

Status make_private_folders(const std::string& folder) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const std::string reached = folder.substr(0, end);
    if (mkdir(reached.c_str(), 0700) != 0 && errno != EEXIST)
      return fail_errno("cannot make {}", reached);
  }
  return {};
}

}  // namespace tidemark

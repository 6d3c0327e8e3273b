#include "store/damage.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "base/log.h"

namespace tidemark {

std::string set_aside(const std::string& file, const std::string& state_folder,
                      std::string_view what_is_wrong) {
  const std::string folder = damaged_folder(state_folder);
  mkdir(folder.c_str(), 0700);
  const auto since_epoch = wall_clock().time_since_epoch();
  std::string kept = fmt::format("{}/{}-{}", folder, since_epoch / std::chrono::milliseconds(1),
                                 std::filesystem::path(file).filename().string());
  if (rename(file.c_str(), kept.c_str()) != 0)
    std::ignore = open_file(kept, O_WRONLY | O_CREAT, 0600);
  log_error(fmt::format("{}; the damaged file is set aside as {}", what_is_wrong, kept));
  return kept;
}

}  // namespace tidemark

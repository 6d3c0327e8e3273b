#include "store/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/identity.h"
#include "base/log.h"
#include "base/text.h"

namespace tidemark {

bool retry_briefly(const std::function<bool()>& succeeds) {
  for (const Instant deadline = now() + Seconds(1); now() < deadline;) {
    if (succeeds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return succeeds();
}

Result<StateFolder> StateFolder::claim(const std::string& path) {
  std::error_code ignored;  // Opening it says what is wrong.
  std::filesystem::create_directories(
      std::filesystem::path(path + "/.").lexically_normal().parent_path().parent_path(), ignored);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return fail_errno("cannot make {}", path);
  const Fd folder = TRY(open_file(path, O_DIRECTORY));
  struct stat status{};
  if (fstat(folder.get(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return fail("others can write to {}; give the state a folder of its own", path);

  Fd lock = TRY(open_file(path + "/lock", O_RDWR | O_CREAT, 0600));
  if (!retry_briefly([&] { return flock(lock.get(), LOCK_EX | LOCK_NB) == 0; }))
    return fail("another daemon is using {}, or 'agent check' is", path);
  StateFolder state(std::filesystem::absolute(path), std::move(lock));
  mkdir(state.spool().folder().c_str(), 0700);
  mkdir(state.receipts().c_str(), 0700);
  mkdir(state.damaged().c_str(), 0700);  // Made early, since damage often comes with a full disk.
  return state;
}

Result<std::string> StateFolder::token() const {
  const std::string path = path_ + "/token";
  std::string token(trim(read_file(path).value_or("")));
  if (!token.empty()) return token;
  token = random_token();
  TRY(replace_file(path, token + '\n'));
  log_info("the HTTP API's token is in " + path);
  return token;
}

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

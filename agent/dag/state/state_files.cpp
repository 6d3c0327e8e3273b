#include "dag/state/state_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

namespace tidemark {
namespace {

std::string default_state_root(const std::optional<User>& owner) {
  return state_home(owner ? owner->home : environment("HOME")) + "/dags";
}

}  // namespace

StateFiles::StateFiles(const std::string& root, std::string_view identity,
                       std::optional<User> owner)
    : folder_(fmt::format("{}/{:016x}", root.empty() ? default_state_root(owner) : root,
                          Digest().add(identity).value())),
      owner_(std::move(owner)) {}

StateFiles StateFiles::of_file(const std::string& root, const std::string& path,
                               std::optional<User> owner) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(path, error);
  return {root, error ? path : real, std::move(owner)};
}

Result<Fd> StateFiles::open(std::string_view name, int flags) const {
  const ActingAs acting = TRY(ActingAs::begin(owner_));
  if ((flags & O_CREAT) != 0) TRY(make_private_folders(folder_));
  return open_file(path(name), flags, 0600);
}

Result<std::string> StateFiles::read(std::string_view name) const {
  const auto file = open(name, O_RDONLY);
  if (!file && file.error().code == ENOENT) return "";
  return file.and_then([](const Fd& fd) { return read_all(fd.get()); });
}

Status StateFiles::replace(std::string_view name, std::string_view text) const {
  const ActingAs acting = TRY(ActingAs::begin(owner_));
  TRY(make_private_folders(folder_));
  return replace_file(path(name), text);
}

Status StateFiles::remove(std::string_view name) const {
  const ActingAs acting = TRY(ActingAs::begin(owner_));
  const std::string file = path(name);
  if (access(file.c_str(), F_OK) != 0) return {};
  if (unlink(file.c_str()) != 0) return fail_errno("cannot remove {}", file);
  return sync_path(folder_);
}

Result<Fd> StateFiles::lock(std::string_view name, IfLocked if_locked) const {
  const int how = if_locked == IfLocked::wait ? LOCK_EX : LOCK_EX | LOCK_NB;
  Fd file = TRY(open(fmt::format("{}.lock", name), O_RDWR | O_CREAT));
  if (TEMP_FAILURE_RETRY(flock(file.get(), how)) != 0)
    return fail_errno("cannot lock {}/{}", folder_, name);
  return file;
}

Status StateFiles::take_format_line(std::string_view name, std::string_view& text,
                                    std::string_view format) const {
  const auto line = take_whole_line(text);
  if (!line || *line == format) return {};
  return fail("cannot use {}: it starts with '{}', and this version of Tidemark knows only '{}'",
              path(name), printable(*line, 40), format);
}

std::optional<std::string_view> take_whole_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  const auto line = text.substr(0, end);
  text.remove_prefix(end + 1);
  return line;
}

}  // namespace tidemark

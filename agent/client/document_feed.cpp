#include "client/document_feed.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/state_home.h"
#include "base/units.h"

namespace tidemark {
namespace {

// One read empties the pipe, so nothing is left in it when the runner has ended.
constexpr int kPipeSize = 64 * kKiB;

}  // namespace

Result<DocumentFeed> DocumentFeed::open(std::string path) {
  Pipe pipe = TRY(open_pipe());
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  fcntl(pipe.reader.get(), F_SETPIPE_SZ, kPipeSize);
  return DocumentFeed(std::move(path), std::move(pipe));
}

Status DocumentFeed::store(std::string_view version) const {
  TRY(make_private_folders(std::filesystem::path(path_).parent_path()));
  return replace_file(path_, version, Sync::later);  // Only the last version is worth the wait.
}

void DocumentFeed::update() {
  const std::size_t searched = unfinished_.size();
  std::array<char, kPipeSize> chunk;
  const ssize_t count = read(pipe_.reader.get(), chunk.data(), chunk.size());
  if (count == 0) pipe_.reader = {};
  if (count > 0) unfinished_.append(chunk.data(), count);
  if (const auto end = std::string_view(unfinished_).substr(searched).rfind('\n');
      end != std::string::npos) {
    const auto whole = std::string_view(unfinished_).substr(0, searched + end);
    stored_ = store(whole.substr(whole.rfind('\n') + 1));
    unfinished_.erase(0, whole.size() + 1);
  }
  if (unfinished_.size() <= kLargest) return;
  stored_ = fail("it is over {}", format_size(kLargest));
  std::string().swap(unfinished_);
}

Status DocumentFeed::finish() {
  update();
  TRY(stored_);
  if (access(path_.c_str(), F_OK) != 0) return {};
  TRY(sync_path(path_));
  return sync_path(std::filesystem::path(path_).parent_path());
}

}  // namespace tidemark

#include "exec/shim/document_feed.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/units.h"
#include "model/dag_document.h"

namespace tidemark {
namespace {

// One read empties the pipe, so nothing is left in it when the runner has ended.
constexpr int kPipeSize = 64 * kKiB;

// Nothing if the document shows none of them, which is found without parsing it. One that shows
// some and cannot be read is dropped.
std::optional<std::string> without_secrets(std::string_view text,
                                           const std::vector<std::string>& secrets) {
  const auto is_shown = [text](const std::string& secret) {
    const std::string quoted = to_json(secret);
    return text.find(quoted.substr(1, quoted.size() - 2)) != std::string_view::npos;
  };
  if (std::ranges::none_of(secrets, is_shown)) return std::nullopt;
  auto document = from_json<DagDocument>(text);
  if (!document) return "";
  const Redactor redactor(secrets);
  for (auto& [id, task] : document->tasks) redact(task, redactor);
  return to_json(*document);
}

}  // namespace

Result<DocumentFeed> DocumentFeed::open(std::string path, std::vector<std::string> secrets) {
  Pipe pipe = TRY(open_pipe());
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  fcntl(pipe.reader.get(), F_SETPIPE_SZ, kPipeSize);
  return DocumentFeed(std::move(path), std::move(secrets), std::move(pipe));
}

Status DocumentFeed::store(std::string_view version) const {
  TRY(make_private_folders(std::filesystem::path(path_).parent_path()));
  const auto hidden = without_secrets(version, secrets_);
  // Only the last version is worth the wait for a sync.
  return replace_file(path_, hidden ? *hidden : version, Sync::later);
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

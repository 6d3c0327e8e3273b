#pragma once

#include "exec/wrapper.h"

namespace tidemark {

// Files the document of a DAG's run. The runner, which may be another user's, writes each version
// as one line to a pipe, and the newest whole one replaces the file.
class DocumentFeed final : public Companion {
 public:
  static constexpr Bytes kLargest = Bytes{1} << 30;

  // `secrets` are hidden here, since the runner may not have been told them.
  static Result<DocumentFeed> open(std::string path, std::vector<std::string> secrets);

  [[nodiscard]] int writer() const { return pipe_.writer.get(); }

  void started(pid_t /*root*/) override { pipe_.writer = {}; }

  [[nodiscard]] std::vector<int> wake_fds() const override { return {pipe_.reader.get()}; }
  void update() override;

  // Says whether the last version is on the disk.
  Status finish();

 private:
  DocumentFeed(std::string path, std::vector<std::string> secrets, Pipe pipe)
      : path_(std::move(path)), secrets_(std::move(secrets)), pipe_(std::move(pipe)) {}
  [[nodiscard]] Status store(std::string_view version) const;

  std::string path_;
  std::vector<std::string> secrets_;
  Pipe pipe_;
  std::string unfinished_;
  Status stored_;
};

}  // namespace tidemark

#pragma once

#include <memory>

#include "jobserver/forecast.h"
#include "jobserver/token_pipes.h"
#include "process/wrapper.h"

namespace tidemark {

struct JobserverOptions {
  static constexpr std::size_t kMostSlots = 4096;

  std::optional<std::size_t> slots;  // By default the CPUs.
  std::optional<Bytes> budget;       // By default 90% of the memory that is free.
  std::optional<Bytes> job_memory;
  Bytes allowance = ~Bytes();  // A limit or a grant. The budget is at most 90% of it.
  bool command_is_ninja = false;
};

// Serves tokens to the build tools in a tree for as long as its memory is foreseen to stay within a
// budget. A tool's first job needs no token, so a build always goes on.
class Jobserver final : public Companion {
 public:
  // Sets MAKEFLAGS in our environment, for the command to inherit. `user` is who that will be.
  static Result<std::unique_ptr<Jobserver>> open(const JobserverOptions& options, Tree& tree,
                                                 const std::optional<User>& user);

  void started(pid_t root) override;
  void stopped(int signal) override;
  [[nodiscard]] Instant next_update() const override { return next_look_; }
  [[nodiscard]] std::vector<int> wake_fds() const override { return tokens_.wake_fds(); }
  void update() override;

  // Puts what it did into the record.
  void end(RunRecord& record) const;

 private:
  Jobserver(JobserverUse use, const JobserverOptions& options, Tree& tree, TokenPipes tokens);
  void offer(TokenCount tokens, Bytes memory);
  void look();

  JobserverUse use_;
  Tree& tree_;
  TokenPipes tokens_;
  MemoryForecast forecast_;
  bool root_is_ninja_;
  pid_t root_ = 0;
  std::size_t most_seen_ = 0;
  bool holding_back_ = false;
  Instant last_look_ = now();
  Instant next_look_ = now();
};

}  // namespace tidemark

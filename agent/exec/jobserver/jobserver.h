#pragma once

#include <memory>

#include "exec/jobserver/build_jobs.h"
#include "exec/jobserver/forecast.h"
#include "exec/jobserver/token_pipes.h"
#include "exec/wrapper.h"

namespace tidemark {

struct JobserverOptions {
  static constexpr std::size_t kMostSlots = 4096;

  std::optional<std::size_t> slots;  // By default the CPUs.
  std::optional<Bytes> budget;       // By default 90% of the memory that is free.
  std::optional<Bytes> job_memory;
  Bytes allowance = ~Bytes();  // A limit or a grant. The budget is at most 90% of it.
  bool command_is_ninja = false;
  bool make_knows_fifo = false;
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
  [[nodiscard]] Instant next_update() const override { return std::min(next_look_, next_glance_); }
  [[nodiscard]] std::vector<int> wake_fds() const override { return tokens_.wake_fds(); }
  void update() override;

  // Puts what it did into the record.
  void end(RunRecord& record) const;

 private:
  Jobserver(JobserverUse use, const JobserverOptions& options, Tree& tree, TokenPipes tokens);
  void offer(TokenCount tokens, Bytes memory);
  void look();
  [[nodiscard]] bool reuses_tokens(const BuildTool& tool) const;
  void check_descriptors(const BuildSample& build);

  JobserverUse use_;
  Tree& tree_;
  TokenPipes tokens_;
  MemoryForecast forecast_;
  PausedJobs paused_;
  bool root_is_ninja_;
  bool make_knows_fifo_;
  std::string cut_off_;  // The name of a tool that could not reach the tokens.
  pid_t root_ = 0;
  std::size_t most_seen_ = 0;
  bool holding_back_ = false;
  Instant last_look_ = now();
  Instant next_look_ = now();
  Instant next_glance_ = Instant::max();
  Bytes memory_at_look_ = 0;
};

}  // namespace tidemark

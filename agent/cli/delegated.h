// The subcommands whose libraries would slow every start of `agent`, which execs another program
// for them.
#pragma once

#include <array>
#include <string_view>

namespace tidemark {

struct Delegated {
  std::string_view name;
  std::string_view help;
  const char* program = "tidemark-service";
};

inline constexpr auto kDelegated = std::to_array<Delegated>({
    {"daemon", "Run scheduled jobs, and measure for users without root"},
    {"dag", "Run, plan or draw a graph of tasks"},
    {"check", "Check the watched jobs once, where there is no daemon"},
    {"alerts", "List the open conditions and the latest alerts"},
    {"silence", "Hold back a job's alerts"},
    {"unsilence", "End a silence"},
    {"forget", "Delete a named job with its history"},
    {"config", "Check a configuration or a crontab"},
    {"cron", "Preview a schedule"},
    {"pool", "Show why work waits: batch pools, queues and the fleet", "tidemark-pools"},
    {"top", "Watch the jobs and the node in the terminal", "tidemark-top"},
});

}  // namespace tidemark

// The subcommands whose libraries would slow every start of `agent`, which execs another program
// for them.
#pragma once

#include <array>

namespace tidemark {

// The headings under which `agent --help` lists subcommands.
inline constexpr const char* kMeasuring = "Measuring";
inline constexpr const char* kScheduling = "Scheduled jobs";
inline constexpr const char* kWatching = "Watching";
inline constexpr const char* kSharing = "Graphs and pools";

struct Delegated {
  const char* topic;
  const char* name;
  const char* help;
  const char* program = "tidemark-service";
};

inline constexpr auto kDelegated = std::to_array<Delegated>({
    {kScheduling, "daemon", "Run scheduled jobs, and measure for users without root"},
    {kScheduling, "config", "Check a configuration or a crontab"},
    {kScheduling, "cron", "Preview a schedule"},
    {kWatching, "alerts", "List the open conditions and the latest alerts"},
    {kWatching, "silence", "Hold back a job's alerts"},
    {kWatching, "unsilence", "End a silence"},
    {kWatching, "accept", "Take a job's regression as its new level"},
    {kWatching, "check", "Check the watched jobs once, where there is no daemon"},
    {kWatching, "forget", "Delete a named job with its history"},
    {kWatching, "top", "Watch the jobs and the node in the terminal", "tidemark-top"},
    {kSharing, "dag", "Run, plan or draw a graph of tasks"},
    {kSharing, "pool", "Show why work waits: batch pools, queues and the fleet", "tidemark-pools"},
});

}  // namespace tidemark

#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/usage.h"

namespace tidemark {

// What a process or program held at a peak of its tree. Peaks only rise, so a size identifies one.
struct PeakShare {
  Bytes peak = 0;
  Bytes held = 0;

  // A later peak outdates what was held at an earlier one.
  void add(PeakShare other);
  [[nodiscard]] Bytes held_at(Bytes final_peak) const { return peak == final_peak ? held : 0; }
};

// The processes of one tree, in memory that does not grow with their number: the live ones, the
// ended ones that matter most, and a total for each program name.
class ProcessLog {
 public:
  struct Process {
    ProcessRecord record;
    PeakShare share;
    Bytes rss = 0;  // As last read, while it runs.
    unsigned threads = 0;
    bool runs_parents_program = true;
    // The most of any descendant, so that the ancestors of a process that is kept are kept too.
    Seconds weight_cpu{};
    Bytes weight_memory = 0;
  };

  static constexpr std::size_t kMostPrograms = 1024;
  static constexpr std::size_t kListedPrograms = 32;
  static constexpr std::size_t kListedRunning = 200;
  static constexpr const char* kOtherPrograms = "(other)";

  explicit ProcessLog(std::size_t kept) : kept_(kept) {}

  // The newcomer takes its parent's name and command.
  Process& start(pid_t pid, pid_t parent, Seconds at);
  void end(pid_t pid, Seconds at);
  Process* find(pid_t pid);

  // Fills in the lists of processes and programs. `final_peak` is the tree's last PeakShare::peak.
  void finish(Bytes final_peak, TreeUsage& resources);
  // Like finish(), but always lists the busiest of the running processes too.
  void finish_with_running(Bytes final_peak, TreeUsage& resources);

 private:
  struct Program {
    ProgramRecord record;
    PeakShare share;
    void add(const Program& other);
  };

  void retire(Process process);
  void prune_processes();
  void prune_programs(std::size_t kept);

  std::size_t kept_;
  Count births_ = 0;
  Bytes newest_peak_ = 0;
  std::unordered_map<pid_t, Process> live_;
  std::vector<Process> ended_;
  std::map<std::string, Program> programs_;
};

}  // namespace tidemark

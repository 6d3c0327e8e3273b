// Process trees whose use is known by construction. `workload NAME [NUMBER]` runs one.
#pragma once

#include <sys/mman.h>
#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <map>
#include <source_location>
#include <string>

namespace workload {

inline constexpr std::size_t kMiB = 1 << 20;
inline constexpr std::size_t kPage = 4096;

using Catalogue = std::map<std::string, void (*)()>;
Catalogue cpu_workloads();
Catalogue crew_workloads();
Catalogue loop_workloads();
Catalogue memory_workloads();
Catalogue pressure_workloads();
Catalogue signal_workloads();

// The NUMBER on the command line.
long number();

void check(bool holds, std::source_location where = std::source_location::current());

char* reserve(std::size_t mib, int flags = MAP_PRIVATE | MAP_ANONYMOUS, int fd = -1);
void touch(char* block, std::size_t mib);
char* allocate(std::size_t mib);
void release(char* block, std::size_t mib);

// Marks the peak. It is held for $HOLD_MS, so that a sampler can see it.
void at_peak();
// Returns when `parties` threads or processes have called it.
void meet(unsigned parties);
// The same, and all stay together at the peak.
void meet_at_peak(unsigned parties);

pid_t fork_child(const std::function<void()>& body);
void fork_children(int count, const std::function<void(int)>& body);
void reap_children();
[[noreturn]] void exec_workload(const char* name, const char* argument = "0");

void spin(double cpu_seconds);
// For a process that nobody waits for, whose time no rusage will hold.
void declare_own_cpu();
// Prints the CPU seconds of the tree so far, by its own clocks.
void print_cpu();

// Prints a line, and waits for one.
void ask(const std::string& line);

}  // namespace workload

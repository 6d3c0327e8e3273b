#include "measure/tree/process_log.h"

#include <algorithm>
#include <numeric>

namespace tidemark {
namespace {

// Orders `items` so that any prefix holds the leaders by each measure alike. Ties keep their order.
template <typename Item, typename... Measure>
void rank(std::vector<Item>& items, Measure... measures) {
  std::vector<std::size_t> best_place(items.size(), items.size());
  std::vector<std::size_t> order(items.size());
  const auto place_by = [&](auto measure) {
    const auto of_index = [&](std::size_t i) { return measure(items[i]); };
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), of_index);
    for (std::size_t place = 0; place < order.size() && of_index(order[place]) > 0; ++place)
      best_place[order[place]] = std::min(best_place[order[place]], place);
  };
  (place_by(measures), ...);

  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return best_place[i]; });
  std::vector<Item> ranked;
  ranked.reserve(items.size());
  for (const std::size_t i : order) ranked.push_back(std::move(items[i]));
  items = std::move(ranked);
}

}  // namespace

void PeakShare::add(PeakShare other) {
  if (other.peak > peak)
    *this = other;
  else if (other.peak == peak)
    held += other.held;
}

void ProcessLog::Program::add(const Program& other) {
  record.processes += other.record.processes;
  record.cpu_seconds += other.record.cpu_seconds;
  record.max_rss_bytes = std::max(record.max_rss_bytes, other.record.max_rss_bytes);
  share.add(other.share);
}

ProcessLog::Process& ProcessLog::start(pid_t pid, pid_t parent, Seconds at) {
  end(pid, at);
  ProcessRecord record{.id = ++births_, .pid = pid, .parent_pid = parent, .start_seconds = at};
  if (const Process* elder = find(parent)) {
    record.parent_id = elder->record.id;
    record.name = elder->record.name;
    record.command = elder->record.command;
  }
  return live_[pid] = {.record = std::move(record)};
}

ProcessLog::Process* ProcessLog::find(pid_t pid) {
  const auto found = live_.find(pid);
  return found == live_.end() ? nullptr : &found->second;
}

void ProcessLog::end(pid_t pid, Seconds at) {
  auto node = live_.extract(pid);
  if (!node) return;
  node.mapped().record.end_seconds = at;
  retire(std::move(node.mapped()));
}

void ProcessLog::retire(Process process) {
  const ProcessRecord& record = process.record;
  process.weight_cpu = std::max(process.weight_cpu, record.cpu_seconds);
  process.weight_memory = std::max(process.weight_memory, record.max_memory_bytes);
  if (Process* parent = find(record.parent_pid)) {
    parent->weight_cpu = std::max(parent->weight_cpu, process.weight_cpu);
    parent->weight_memory = std::max(parent->weight_memory, process.weight_memory);
  }
  newest_peak_ = std::max(newest_peak_, process.share.peak);
  programs_[record.name].add({{{}, 1, record.cpu_seconds, record.max_rss_bytes}, process.share});
  if (programs_.size() > kMostPrograms) prune_programs(kMostPrograms / 2);
  ended_.push_back(std::move(process));
  if (ended_.size() > kept_ + std::max<std::size_t>(kept_ / 4, 256)) prune_processes();
}

void ProcessLog::prune_processes() {
  std::ranges::sort(ended_, {}, [](const Process& process) { return process.record.id; });
  rank(
      ended_, [](const Process& process) { return process.weight_cpu.count(); },
      [](const Process& process) { return process.weight_memory; },
      [this](const Process& process) { return process.share.held_at(newest_peak_); });
  ended_.resize(std::min(kept_, ended_.size()));
}

void ProcessLog::prune_programs(std::size_t kept) {
  if (programs_.size() <= kept) return;
  std::vector<std::pair<std::string, Program>> all(programs_.begin(), programs_.end());
  rank(
      all, [](const auto& named) { return named.second.record.cpu_seconds.count(); },
      [this](const auto& named) { return named.second.share.held_at(newest_peak_); });
  programs_.clear();
  for (std::size_t i = 0; i < all.size(); ++i)
    programs_[i + 1 < kept ? all[i].first : kOtherPrograms].add(all[i].second);
}

void ProcessLog::finish(Bytes final_peak, TreeUsage& resources) {
  std::map<Count, pid_t, std::greater<>> youngest_first;
  for (const auto& [pid, process] : live_) youngest_first.emplace(process.record.id, pid);
  for (const auto& [id, pid] : youngest_first) retire(std::move(live_.extract(pid).mapped()));
  newest_peak_ = final_peak;
  prune_processes();
  prune_programs(kListedPrograms);

  for (Process& process : ended_) {
    process.record.peak_share_bytes = process.share.held_at(final_peak);
    resources.top_processes.push_back(std::move(process.record));
  }
  std::ranges::sort(resources.top_processes, {}, &ProcessRecord::id);
  for (auto& [name, program] : programs_) {
    program.record.name = name;
    program.record.peak_share_bytes = program.share.held_at(final_peak);
    resources.programs.push_back(program.record);
  }
  std::ranges::stable_sort(resources.programs, std::greater(), &ProgramRecord::cpu_seconds);
}

void ProcessLog::finish_with_running(Bytes final_peak, TreeUsage& resources) {
  std::vector<ProcessRecord> running;
  std::map<Count, Bytes> resident;
  for (const auto& [pid, process] : live_) {
    running.emplace_back(process.record).peak_share_bytes = process.share.held_at(final_peak);
    resident[process.record.id] = process.rss;
  }
  std::ranges::sort(running, std::greater(), &ProcessRecord::cpu_seconds);
  running.resize(std::min(running.size(), kListedRunning));
  kept_ = std::min(kept_, kListedRunning / 2);
  finish(final_peak, resources);

  auto& listed = resources.top_processes;
  listed.insert(listed.end(), running.begin(), running.end());
  std::ranges::sort(listed, {}, &ProcessRecord::id);
  listed.erase(std::ranges::unique(listed, {}, &ProcessRecord::id).begin(), listed.end());
  for (const ProcessRecord& process : listed)
    if (!process.end_seconds) resources.resident.push_back({process.id, resident[process.id]});
}

}  // namespace tidemark

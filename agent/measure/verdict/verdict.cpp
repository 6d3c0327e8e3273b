// Judges how a tree's threads used their CPUs, and puts the verdict into words.
#include "measure/verdict/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace tidemark {
namespace {

// In order of rank.
enum class Verdict : std::uint8_t {
  saturated,
  starved,
  high_cpu,
  idle,
  single_threaded,
  uneven,
  light,
  all_busy,
  balanced
};

struct VerdictLabels {
  const char* name;
  const char* title;
  const char* severity;
};

// A row for each Verdict, in the same order.
constexpr auto kVerdictLabels = std::to_array<VerdictLabels>({
    {"saturated", "Saturated", "warning"},
    {"starved", "Starved", "warning"},
    {"high_cpu", "High CPU", "warning"},
    {"idle", "Idle", "ok"},
    {"single_threaded", "Single-threaded", "info"},
    {"uneven", "Uneven", "warning"},
    {"light", "Light load", "ok"},
    {"all_busy", "All busy", "info"},
    {"balanced", "Balanced", "ok"},
});

// These thresholds are in cores.
constexpr double kSaturatedWorker = 0.9;
constexpr double kLoadedWorker = 0.5;
constexpr double kIdleTree = 0.05;
constexpr double kMostForOneThread = 1.15;  // With what it starts now and then.
constexpr double kLeastWaiting = 0.25;

constexpr double kHighUse = 0.75;      // Of the allocation.
constexpr double kStarvedPart = 0.4;   // Of the time that threads were runnable.
constexpr Seconds kShortestWait{0.1};  // Less is a time slice or two.

// A shorter run shows how a program starts up, more than how it works.
constexpr Seconds kShortestToAdviseOn{0.5};

bool reaches(double value, double threshold) { return value + 1e-9 >= threshold; }

bool workers_lead(const Span& span, const Crew& crew) {
  return crew.used().run >= span.short_lived_run();
}

bool is_single_threaded(const Span& span, const Crew& crew) {
  return crew.takes_turns() && workers_lead(span, crew) &&
         span.cores(crew.used().run + span.short_lived_run()) <= kMostForOneThread;
}

// A worker with no peers can still hold up the short-lived threads that it feeds.
bool outruns_short_lived(const Span& span, const Crew& crew) {
  if (!crew.takes_turns() || is_single_threaded(span, crew)) return false;
  const double cores = span.cores(span.short_lived_run());
  return reaches(span.cores(crew.busiest().used.run),
                 kSkewedRatio * cores / std::max(std::ceil(cores), 1.0));
}

bool is_starved(const Span& span) {
  const CpuTimes& total = span.total;
  return total.wait >= kShortestWait && reaches(span.cores(total.wait), kLeastWaiting) &&
         reaches(part_of(total.wait, total.run + total.wait), kStarvedPart);
}

// Whether the condition of a verdict is met, whatever outranks it.
bool holds(Verdict verdict, const Span& span, const Crew& crew) {
  const auto workers = static_cast<double>(crew.workers().size());
  const double busiest = workers > 0 ? span.cores(crew.busiest().used.run) : 0;
  switch (verdict) {
    case Verdict::saturated:
      return reaches(busiest, kSaturatedWorker) &&
             (crew.is_skewed() || outruns_short_lived(span, crew));
    case Verdict::starved:
      return is_starved(span);
    case Verdict::high_cpu:
      return reaches(span.of_allocation(span.total.run), kHighUse);
    case Verdict::idle:
      return span.cores(span.total.run) < kIdleTree;
    case Verdict::single_threaded:
      return is_single_threaded(span, crew);
    case Verdict::uneven:
      return crew.is_skewed() && reaches(busiest, kLoadedWorker);
    case Verdict::light:
      return crew.is_skewed() && workers_lead(span, crew) && !reaches(busiest, kLoadedWorker);
    case Verdict::all_busy:
      return workers > 1 &&
             span.cores(crew.used().run + crew.used().wait) / workers > kSaturatedWorker;
    case Verdict::balanced:
      break;
  }
  return true;
}

// Gives the highest-ranking verdict that holds.
Verdict judge(const Span& span, const Crew& crew) {
  std::uint8_t rank = 0;
  while (!holds(static_cast<Verdict>(rank), span, crew)) ++rank;
  return static_cast<Verdict>(rank);
}

std::string as_percent(double part) {
  return part > 0 && part < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * part);
}

// Writes a verdict's sentences into a Workers.
class Wording {
 public:
  Wording(const Span& span, const Crew& crew, Workers& out)
      : span_(span), crew_(crew), verdict_(judge(span, crew)), out_(out) {}

  void write() {
    switch (verdict_) {
      case Verdict::saturated:
      case Verdict::uneven:
      case Verdict::light:
        skewed();
        break;
      case Verdict::starved:
        starved();
        break;
      case Verdict::high_cpu:
        high_cpu();
        break;
      case Verdict::idle:
        gist_ = "it uses " + of_a_core(span_.total.run);
        say("It spends its time asleep: on input, the disk, the network, a lock or a timer.");
        break;
      case Verdict::single_threaded:
        single_threaded();
        break;
      case Verdict::all_busy:
        all_busy();
        break;
      case Verdict::balanced:
        balanced();
    }
    const VerdictLabels& labels = kVerdictLabels.at(static_cast<std::size_t>(verdict_));
    out_.verdict = labels.name;
    out_.severity = labels.severity;
    out_.headline = fmt::format("{}: {}", labels.title, gist_);
    if (span_.length < kShortestToAdviseOn) out_.advice = out_.command = std::nullopt;
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    out_.detail.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  [[nodiscard]] bool also(Verdict verdict) const { return holds(verdict, span_, crew_); }

  [[nodiscard]] std::string of_a_core(Seconds time) const {
    return as_percent(span_.cores(time)) + " of a core";
  }

  [[nodiscard]] std::string of_allocation() const {
    const auto [cpus, limited_by] = span_.allocation;
    return fmt::format("{} of its {}{:.4g} CPU{}", as_percent(span_.of_allocation(span_.total.run)),
                       limited_by == "affinity" ? "" : fmt::format("{} of ", limited_by), cpus,
                       cpus == 1 ? "" : "s");
  }

  [[nodiscard]] std::string workers() const {
    return counted(crew_.workers().size(), "worker", "workers");
  }

  [[nodiscard]] std::string busiest() const {
    const ThreadRecord& thread = crew_.busiest();
    const std::string id = thread.name == thread.program
                               ? std::to_string(thread.tid)
                               : fmt::format("{} ({})", thread.name, thread.tid);
    const auto ratio = crew_.ratio(thread);
    return fmt::format("thread {} of {} uses {}{}", id, thread.program, of_a_core(thread.used.run),
                       ratio ? ", " + against_the_others(*ratio) : "");
  }

  [[nodiscard]] std::string waiting() const {
    return fmt::format("waits for a CPU take {} of its runnable time",
                       as_percent(part_of(span_.total.wait, span_.total.run + span_.total.wait)));
  }

  [[nodiscard]] std::string short_lived() const {
    return fmt::format("short-lived threads{} use {}",
                       span_.mostly.empty() ? "" : ", mostly " + span_.mostly + ',',
                       of_a_core(span_.short_lived_run()));
  }

  void say_use() { say("The run uses {}.", of_allocation()); }
  void offer_profile() { out_.command = fmt::format("perf record -t {}", crew_.busiest().tid); }

  // Where each process is one worker, there is nothing to add.
  void say_which_process() {
    const std::size_t processes = crew_.processes();
    if (processes < 2 || processes == crew_.workers().size()) return;
    const auto lead = crew_.busiest_process();
    if (!lead)
      say("The processes use CPU about evenly, so the skew is between threads.");
    else if (lead->thread->pid == crew_.busiest().pid)
      say("Its process, {}, is the busiest: {}.", lead->thread->pid,
          against_the_others(lead->ratio));
    else
      say("The busiest process is another, {} ({}): {}.", lead->thread->program, lead->thread->pid,
          against_the_others(lead->ratio));
  }

  // Mentions a single thread or uneven work, under a verdict that outranks those.
  void note_shape() {
    if (also(Verdict::single_threaded)) {
      say("It is single-threaded.");
    } else if (also(Verdict::uneven)) {
      say("Work is uneven: {}.", busiest());
      offer_profile();
    }
  }

  void skewed() {
    gist_ = busiest();
    const std::size_t others = crew_.workers().size() - 1;
    const std::string average = of_a_core(crew_.others_average(crew_.busiest()));
    if (others == 0) say("Beside it, {}.", short_lived());
    if (others == 1) say("The other worker uses {}.", average);
    if (others > 1) say("The other {} workers average {}.", others, average);
    say_which_process();
    say_use();
    if (also(Verdict::starved)) say("Also, {}.", waiting());
    offer_profile();
    if (verdict_ == Verdict::saturated)
      out_.advice =
          "More CPUs will not help until its work is shared out. Profile it to see what it does.";
    else if (verdict_ == Verdict::uneven)
      out_.advice = "This thread will be the limit as load grows. Profile it to see what it does.";
    else
      say("No worker is near its limit.");
  }

  void starved() {
    gist_ = waiting();
    say("On average, {:.1f} threads are waiting.", span_.cores(span_.total.wait));
    say_use();
    note_shape();
    if (!also(Verdict::high_cpu))
      out_.advice =
          "Other work holds its CPUs. Run it at a quieter time, or give it CPUs of its own.";
    else if (span_.allocation.limited_by == "quota")
      out_.advice = "Its cgroup's quota holds it back. Raise the quota, or run fewer threads.";
    else
      out_.advice = "It wants more CPUs than it gets. Give it more, or run fewer threads.";
  }

  void high_cpu() {
    const Seconds user = span_.total.run - span_.total.system;
    const bool in_kernel = span_.total.system > user;
    gist_ = fmt::format("it uses {}, mostly in {}", of_allocation(),
                        in_kernel ? "the kernel" : "user code");
    say("User time is {} of the allocation, and kernel time {}.",
        as_percent(span_.of_allocation(user)), as_percent(span_.of_allocation(span_.total.system)));
    note_shape();
    if (in_kernel)
      out_.advice =
          "Look for small reads and writes, page faults, forks or contended locks; 'perf trace -s' "
          "counts its system calls.";
    else if (also(Verdict::single_threaded) && span_.allocation.cpus >= 1)
      out_.advice = "More CPUs will not help one thread. Profile its code, or split the work.";
    else
      out_.advice = "Its own code needs the time. Give it more CPUs, or profile that code.";
  }

  void single_threaded() {
    gist_ = crew_.workers().size() == 1 ? busiest()
                                        : fmt::format("{} run one after another, on {}", workers(),
                                                      of_a_core(crew_.used().run));
    say_use();
    if (crew_.helpers() > 0)
      say("{} mostly asleep.", counted(crew_.helpers(), "other thread is", "other threads are"));
    if (span_.allocation.cpus > 1) out_.advice = "It has no use for more than one CPU.";
  }

  void all_busy() {
    gist_ = fmt::format("its {} are idle under 10% of the time", workers());
    say_use();
    out_.advice = "The allocation has room: more workers could use it.";
  }

  void balanced() {
    say_use();
    if (crew_.workers().size() < 2 || crew_.takes_turns() ||
        span_.short_lived_run() > crew_.used().run) {
      gist_ = short_lived();
      if (!crew_.workers().empty()) say("Of the long-lived threads, {}.", busiest());
      return;
    }
    const bool even = crew_.level(crew_.busiest()) == Level::even &&
                      crew_.level(*crew_.workers().back()) == Level::even;
    gist_ = even ? fmt::format("{} share the work evenly, the busiest at {}", workers(),
                               of_a_core(crew_.busiest().used.run))
                 : fmt::format("{} use from {} to {}", workers(),
                               as_percent(span_.cores(crew_.workers().back()->used.run)),
                               of_a_core(crew_.busiest().used.run));
  }

  const Span& span_;
  const Crew& crew_;
  Verdict verdict_;
  Workers& out_;
  std::string gist_;  // Follows the title in the headline.
};

}  // namespace

void write_verdict(const Span& span, const Crew& crew, Workers& workers) {
  Wording(span, crew, workers).write();
}

}  // namespace tidemark

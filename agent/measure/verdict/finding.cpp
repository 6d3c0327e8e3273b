#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "measure/verdict/breakdown.h"

namespace tidemark {
namespace {

// In less, how a program starts up says more than how it works.
constexpr Seconds kShortestToAdviseOn{0.5};

std::string as_percent(double part) {
  return part > 0 && part < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * part);
}

class Wording {
 public:
  Wording(const Span& span, const Crew& crew)
      : span_(span), crew_(crew), finding_{.verdict = judge(span, crew)} {}

  Finding write() {
    switch (finding_.verdict) {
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
        finding_.gist = "it uses " + of_a_core(span_.total.run);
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
    if (span_.length < kShortestToAdviseOn) {
      finding_.advice.clear();
      finding_.command.clear();
    }
    return std::move(finding_);
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    finding_.detail.push_back(fmt::format(format, std::forward<Args>(args)...));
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
  void offer_profile() { finding_.command = fmt::format("perf record -t {}", crew_.busiest().tid); }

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

  // Under a verdict that outranks it.
  void note_shape() {
    if (also(Verdict::single_threaded)) {
      say("It is single-threaded.");
    } else if (also(Verdict::uneven)) {
      say("Work is uneven: {}.", busiest());
      offer_profile();
    }
  }

  void skewed() {
    finding_.gist = busiest();
    const std::size_t others = crew_.workers().size() - 1;
    const std::string average = of_a_core(crew_.others_average(crew_.busiest()));
    if (others == 0) say("Beside it, {}.", short_lived());
    if (others == 1) say("The other worker uses {}.", average);
    if (others > 1) say("The other {} workers average {}.", others, average);
    say_which_process();
    say_use();
    if (also(Verdict::starved)) say("Also, {}.", waiting());
    offer_profile();
    if (finding_.verdict == Verdict::saturated)
      finding_.advice =
          "More CPUs will not help until its work is shared out. Profile it to see what it does.";
    else if (finding_.verdict == Verdict::uneven)
      finding_.advice =
          "This thread will be the limit as load grows. Profile it to see what it does.";
    else
      say("No worker is near its limit.");
  }

  void starved() {
    finding_.gist = waiting();
    say("On average, {:.1f} threads are waiting.", span_.cores(span_.total.wait));
    say_use();
    note_shape();
    if (!also(Verdict::high_cpu))
      finding_.advice =
          "Other work holds its CPUs. Run it at a quieter time, or give it CPUs of its own.";
    else if (span_.allocation.limited_by == "quota")
      finding_.advice = "Its cgroup's quota holds it back. Raise the quota, or run fewer threads.";
    else
      finding_.advice = "It wants more CPUs than it gets. Give it more, or run fewer threads.";
  }

  void high_cpu() {
    const Seconds user = span_.total.run - span_.total.system;
    const bool in_kernel = span_.total.system > user;
    finding_.gist = fmt::format("it uses {}, mostly in {}", of_allocation(),
                                in_kernel ? "the kernel" : "user code");
    say("User time is {} of the allocation, and kernel time {}.",
        as_percent(span_.of_allocation(user)), as_percent(span_.of_allocation(span_.total.system)));
    note_shape();
    if (in_kernel)
      finding_.advice =
          "Look for small reads and writes, page faults, forks or contended locks; 'perf trace -s' "
          "counts its system calls.";
    else if (also(Verdict::single_threaded) && span_.allocation.cpus >= 1)
      finding_.advice = "More CPUs will not help one thread. Profile its code, or split the work.";
    else
      finding_.advice = "Its own code needs the time. Give it more CPUs, or profile that code.";
  }

  void single_threaded() {
    finding_.gist = crew_.workers().size() == 1
                        ? busiest()
                        : fmt::format("{} run one after another, on {}", workers(),
                                      of_a_core(crew_.used().run));
    say_use();
    if (crew_.helpers() > 0)
      say("{} mostly asleep.", counted(crew_.helpers(), "other thread is", "other threads are"));
    if (span_.allocation.cpus > 1) finding_.advice = "It has no use for more than one CPU.";
  }

  void all_busy() {
    finding_.gist = fmt::format("its {} are idle under 10% of the time", workers());
    say_use();
    finding_.advice = "The allocation has room: more workers could use it.";
  }

  void balanced() {
    say_use();
    if (crew_.workers().size() < 2 || crew_.takes_turns() ||
        span_.short_lived_run() > crew_.used().run) {
      finding_.gist = short_lived();
      if (!crew_.workers().empty()) say("Of the long-lived threads, {}.", busiest());
      return;
    }
    const bool even = crew_.level(crew_.busiest()) == Level::even &&
                      crew_.level(*crew_.workers().back()) == Level::even;
    finding_.gist = even ? fmt::format("{} share the work evenly, the busiest at {}", workers(),
                                       of_a_core(crew_.busiest().used.run))
                         : fmt::format("{} use from {} to {}", workers(),
                                       as_percent(span_.cores(crew_.workers().back()->used.run)),
                                       of_a_core(crew_.busiest().used.run));
  }

  const Span& span_;
  const Crew& crew_;
  Finding finding_;
};

}  // namespace

std::string Finding::headline() const {
  constexpr std::array kTitles{"Saturated", "Starved",    "High CPU", "Idle",    "Single-threaded",
                               "Uneven",    "Light load", "All busy", "Balanced"};
  return fmt::format("{}: {}", kTitles.at(static_cast<std::size_t>(verdict)), gist);
}

Finding diagnose(const Span& span, const Crew& crew) { return Wording(span, crew).write(); }

}  // namespace tidemark

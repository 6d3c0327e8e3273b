// `agent doctor` shows what this host supports.
#include <unistd.h>

#include <algorithm>

#include "measure/ebpf/ebpf_source.h"
#include "measure/proc/procfs.h"
#include "programs/agent/commands.h"
#include "protocol/daemon_link.h"
#include "ui/text/table.h"

namespace tidemark {
namespace {

// Only a real run shows whether the hooks load, attach and fire.
Requirement trial_run(const std::string& name, const std::string& socket) {
  GroupWitness witness;
  auto measurement = Measurement::open({.source = SourceChoice::ebpf, .socket = socket});
  if (!measurement) return {name, false, measurement.error().message};
  const auto run = wrap({.command = {.arguments = {"/bin/sh", "-c", ":"}},
                         .supervision = {.meter = &measurement->meter},
                         .witness = &witness});
  if (!run) return {name, false, run.error().message};
  const auto& used = run->record.resources;
  if (!used) return {name, false, run->record.error.value_or("")};
  return {name, used->exact,
          used->exact ? "a trial run was exact" : join(used->inexact_reasons, "; ")};
}

Requirement sampling() {
  const auto obstacle = Procfs().obstacle();
  return {"/proc", !obstacle, obstacle.value_or("can be sampled when eBPF cannot load")};
}

Requirement shared_pages() {
  const bool met = Procfs().shares(getpid()).has_value();
  return {"smaps_rollup", met,
          met ? "sampling can count shared pages once"
              : "sampling must guess which pages are shared; use Linux 4.14 or later"};
}

Requirement safe_signals() {
  const bool met = static_cast<bool>(open_pidfd(getpid()));
  return {"pidfd", met,
          met ? "limits cannot hit a reused pid"
              : "limits check each pid just before they signal it; 5.3 closes that gap"};
}

}  // namespace

Result<int> doctor_command() {
  auto findings = ebpf_requirements();
  if (std::ranges::all_of(findings, &Requirement::met)) findings.push_back(trial_run("eBPF", ""));
  bool exact = std::ranges::all_of(findings, &Requirement::met);
  const auto link = DaemonLink::open(daemon_socket());
  findings.push_back(link
                         ? trial_run("daemon", daemon_socket())
                         : Requirement{"daemon", false, link.error().message + "; it is optional"});
  exact |= findings.back().met;
  findings.insert(findings.end(), {sampling(), shared_pages(), safe_signals()});

  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  const TextStyle style = output.style();
  std::string text;
  for (const auto& [name, met, finding] : findings)
    text += fmt::format("{}  {:<13}{}\n",
                        met ? paint(style, Ink::green, "ok") : paint(style, Ink::red, "no"), name,
                        finding);
  text += exact ? "\nRuns here are measured exactly, with eBPF.\n"
                : "\nRuns here are not exact: see the first 'no'.\n";
  TRY(output.write(text));
  return 0;
}

}  // namespace tidemark

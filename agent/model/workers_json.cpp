#include "model/workers_json.h"

#include <array>

#include "measure/verdict/breakdown.h"
#include "measure/verdict/finding.h"

namespace tidemark {
namespace {

constexpr std::size_t kListedWhenSkewed = 5;

JsonText wait_of(const CpuTimes& used, const Span& span) {
  return span.counts_waits ? used.wait : JsonText();
}

const char* level_name(Level level) {
  constexpr std::array kNames{"asleep", "below", "even", "above", "hot"};
  return kNames.at(static_cast<std::size_t>(level));
}

JsonText worker_text(const ThreadRecord& worker, const Span& span, const Crew& crew) {
  const auto ratio = crew.ratio(worker);
  return JsonText::object({{"tid", worker.tid},
                           {"pid", worker.pid},
                           {"name", worker.name},
                           {"program", worker.program},
                           {"cpu_seconds", worker.used.run},
                           {"user_seconds", worker.used.run - worker.used.system},
                           {"system_seconds", worker.used.system},
                           {"wait_seconds", wait_of(worker.used, span)},
                           {"percent", in_percent(span.cores(worker.used.run))},
                           {"ratio", ratio ? JsonText(rounded(*ratio, 100)) : JsonText()},
                           {"level", level_name(crew.level(worker))},
                           {"note", ratio ? against_the_others(*ratio) : "the only worker"}});
}

JsonText range_text(std::span<const ThreadRecord* const> workers, const Span& span) {
  if (workers.empty()) return {};
  return JsonText::object({{"count", workers.size()},
                           {"min_percent", in_percent(span.cores(workers.back()->used.run))},
                           {"max_percent", in_percent(span.cores(workers.front()->used.run))}});
}

JsonText lead_text(const std::optional<ProcessLead>& lead, const Span& span) {
  if (!lead) return {};
  return JsonText::object({{"pid", lead->thread->pid},
                           {"program", lead->thread->program},
                           {"percent", in_percent(span.cores(lead->run))},
                           {"ratio", rounded(lead->ratio, 100)}});
}

JsonText row_text(const CpuRow& row, const Span& span) {
  const auto bar_text = [](const CpuRow::Bar& bar) {
    return JsonText::object(
        {{"tid", bar.tid}, {"cpu_seconds", bar.run}, {"level", level_name(bar.level)}});
  };
  JsonText hottest;
  if (row.hottest)
    hottest = JsonText::object({{"tid", row.hottest->tid},
                                {"ratio", rounded(row.hottest->ratio, 100)},
                                {"extra_seconds", row.hottest->extra}});
  return JsonText::object({{"kind", row.kind},
                           {"label", row.label},
                           {"threads", row.threads},
                           {"cpu_seconds", row.run},
                           {"share_percent", in_percent(part_of(row.run, span.total.run))},
                           {"allocation_percent", in_percent(span.of_allocation(row.run))},
                           {"even_seconds", row.even},
                           {"bars", JsonText::array(row.bars, bar_text)},
                           {"hottest", std::move(hottest)},
                           {"skewed", row.skewed},
                           {"note", row.note}});
}

}  // namespace

JsonText rows_text(const Span& span) {
  return JsonText::array(break_down(span), [&](const CpuRow& row) { return row_text(row, span); });
}

JsonText workers_text(const Span& span) {
  const Crew crew(span.threads);
  const Finding finding = diagnose(span, crew);
  const std::span workers(crew.workers());
  const std::size_t listed = std::min(workers.size(), crew.is_skewed() ? kListedWhenSkewed : 1);
  JsonText busiest = JsonText::array(workers.first(listed), [&](const ThreadRecord* worker) {
    return worker_text(*worker, span, crew);
  });
  return JsonText::object(
      {{"verdict", name_of(finding.verdict)},
       {"severity", severity_of(finding.verdict)},
       {"headline", finding.headline()},
       {"detail", finding.detail},
       {"advice", JsonText::unless_empty(finding.advice)},
       {"command", JsonText::unless_empty(finding.command)},
       {"span_seconds", span.length},
       {"allocation", JsonText::object({{"cpus", span.allocation.cpus},
                                        {"limited_by", span.allocation.limited_by}})},
       {"allocation_percent", in_percent(span.of_allocation(span.total.run))},
       {"cpu_seconds", span.total.run},
       {"user_seconds", span.total.run - span.total.system},
       {"system_seconds", span.total.system},
       {"wait_seconds", wait_of(span.total, span)},
       {"count", workers.size()},
       {"helpers", crew.helpers()},
       {"busiest", std::move(busiest)},
       {"rest", range_text(workers.subspan(listed), span)},
       {"busiest_process", lead_text(crew.busiest_process(), span)},
       {"rows", rows_text(span)}});
}

}  // namespace tidemark

#include "report/workers_json.h"

#include <array>

#include "workers/breakdown.h"
#include "workers/finding.h"

namespace tidemark {
namespace {

constexpr std::size_t kListedWhenSkewed = 5;

// Building objects from nested braces copies every member, and a DAG writes thousands of these.
template <typename... Members>
Json object_of(Members&&... members) {
  Json json = Json::object();
  auto& object = json.get_ref<Json::object_t&>();
  object.reserve(sizeof...(members));
  (object.emplace_back(members.first, std::move(members.second)), ...);
  return json;
}

std::pair<const char*, Json> field(const char* name, Json value) {
  return {name, std::move(value)};
}

Json in_seconds(Seconds time) { return rounded(time.count(), 1e6); }
Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json wait_of(const CpuTimes& used, const Span& span) {
  return span.counts_waits ? in_seconds(used.wait) : Json();
}

const char* level_name(Level level) {
  constexpr std::array kNames{"asleep", "below", "even", "above", "hot"};
  return kNames.at(static_cast<std::size_t>(level));
}

Json worker_json(const ThreadRecord& worker, const Span& span, const Crew& crew) {
  const auto ratio = crew.ratio(worker);
  return object_of(field("tid", worker.tid), field("pid", worker.pid), field("name", worker.name),
                   field("program", worker.program),
                   field("cpu_seconds", in_seconds(worker.used.run)),
                   field("user_seconds", in_seconds(worker.used.run - worker.used.system)),
                   field("system_seconds", in_seconds(worker.used.system)),
                   field("wait_seconds", wait_of(worker.used, span)),
                   field("percent", in_percent(span.cores(worker.used.run))),
                   field("ratio", ratio ? Json(rounded(*ratio, 100)) : Json()),
                   field("level", level_name(crew.level(worker))),
                   field("note", ratio ? against_the_others(*ratio) : "the only worker"));
}

Json range_json(std::span<const ThreadRecord* const> workers, const Span& span) {
  if (workers.empty()) return nullptr;
  return {{"count", workers.size()},
          {"min_percent", in_percent(span.cores(workers.back()->used.run))},
          {"max_percent", in_percent(span.cores(workers.front()->used.run))}};
}

Json lead_json(const std::optional<ProcessLead>& lead, const Span& span) {
  if (!lead) return nullptr;
  return {{"pid", lead->thread->pid},
          {"program", lead->thread->program},
          {"percent", in_percent(span.cores(lead->run))},
          {"ratio", rounded(lead->ratio, 100)}};
}

Json row_json(const CpuRow& row, const Span& span) {
  Json bars = Json::array();
  for (const CpuRow::Bar& bar : row.bars)
    bars.push_back(object_of(field("tid", bar.tid), field("cpu_seconds", in_seconds(bar.run)),
                             field("level", level_name(bar.level))));
  Json hottest;
  if (row.hottest)
    hottest = {{"tid", row.hottest->tid},
               {"ratio", rounded(row.hottest->ratio, 100)},
               {"extra_seconds", in_seconds(row.hottest->extra)}};
  return object_of(field("kind", row.kind), field("label", row.label),
                   field("threads", row.threads), field("cpu_seconds", in_seconds(row.run)),
                   field("share_percent", in_percent(part_of(row.run, span.total.run))),
                   field("allocation_percent", in_percent(span.of_allocation(row.run))),
                   field("even_seconds", row.even ? in_seconds(*row.even) : Json()),
                   field("bars", std::move(bars)), field("hottest", std::move(hottest)),
                   field("skewed", row.skewed), field("note", row.note));
}

}  // namespace

Json rows_json(const Span& span) {
  Json rows = Json::array();
  for (const CpuRow& row : break_down(span)) rows.push_back(row_json(row, span));
  return rows;
}

Json workers_json(const Span& span) {
  const Crew crew(span.threads);
  const Finding finding = diagnose(span, crew);
  const std::span workers(crew.workers());
  const std::size_t listed = std::min(workers.size(), crew.is_skewed() ? kListedWhenSkewed : 1);
  Json busiest = Json::array();
  for (const ThreadRecord* worker : workers.first(listed))
    busiest.push_back(worker_json(*worker, span, crew));
  return object_of(field("verdict", name_of(finding.verdict)),
                   field("severity", severity_of(finding.verdict)),
                   field("headline", finding.headline()), field("detail", finding.detail),
                   field("advice", unless_empty(finding.advice)),
                   field("command", unless_empty(finding.command)),
                   field("span_seconds", in_seconds(span.length)),
                   field("allocation", object_of(field("cpus", span.allocation.cpus),
                                                 field("limited_by", span.allocation.limited_by))),
                   field("allocation_percent", in_percent(span.of_allocation(span.total.run))),
                   field("cpu_seconds", in_seconds(span.total.run)),
                   field("user_seconds", in_seconds(span.total.run - span.total.system)),
                   field("system_seconds", in_seconds(span.total.system)),
                   field("wait_seconds", wait_of(span.total, span)), field("count", workers.size()),
                   field("helpers", crew.helpers()), field("busiest", std::move(busiest)),
                   field("rest", range_json(workers.subspan(listed), span)),
                   field("busiest_process", lead_json(crew.busiest_process(), span)),
                   field("rows", rows_json(span)));
}

}  // namespace tidemark

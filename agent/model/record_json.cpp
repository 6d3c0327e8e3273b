// The JSON of a run record, as docs/record.md has it.
#include <sys/wait.h>

#include <fmt/core.h>

#include <array>

#include "model/json_text.h"
#include "model/workers_json.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

using std::chrono::system_clock;

JsonText totals_text(const Resources& used) {
  const auto rss_part = [&](Bytes RssParts::* part) {
    return used.max_rss_parts ? JsonText(*used.max_rss_parts.*part) : JsonText();
  };
  return JsonText::object({{"source", used.source},
                           {"exact", used.exact()},
                           {"inexact_reasons", used.inexact_reasons},
                           {"notes", used.notes},
                           {"cpu_user_seconds", used.cpu_user},
                           {"cpu_system_seconds", used.cpu_system},
                           {"cpu_total_seconds", used.cpu_total()},
                           {"run_queue_wait_seconds", used.run_queue_wait},
                           {"max_memory_bytes", used.max_memory},
                           {"max_memory_at_seconds", used.max_memory_at},
                           {"max_memory_shared_bytes", used.max_memory_shared},
                           {"max_rss_bytes", used.max_rss},
                           {"max_rss_at_seconds", used.max_rss_at},
                           {"max_rss_anon_bytes", rss_part(&RssParts::anon)},
                           {"max_rss_file_bytes", rss_part(&RssParts::file)},
                           {"max_rss_shmem_bytes", rss_part(&RssParts::shmem)},
                           {"max_process_rss_bytes", used.max_process_rss},
                           {"max_mapped_bytes", used.max_mapped},
                           {"max_page_table_bytes", used.max_page_tables},
                           {"suggested_memory_bytes", used.suggested_memory},
                           {"processes", used.processes},
                           {"threads", used.threads},
                           {"survivors", used.survivors},
                           {"oom_kills", used.oom_kills},
                           {"minor_faults", used.minor_faults},
                           {"major_faults", used.major_faults},
                           {"voluntary_switches", used.voluntary_switches},
                           {"involuntary_switches", used.involuntary_switches},
                           {"read_bytes", used.read},
                           {"written_bytes", used.written},
                           {"storage_read_bytes", used.storage_read},
                           {"storage_written_bytes", used.storage_written},
                           {"samples", used.samples},
                           {"detail_complete", used.detail_complete}});
}

JsonText series_text(const std::vector<SeriesPoint>& points, system_clock::time_point started_at) {
  return JsonText::array(points, [&](const SeriesPoint& point) {
    return JsonText::array(
        std::array<JsonText, 4>{Seconds(started_at.time_since_epoch()) + point.until,
                                rounded(point.cpu_percent, 10), point.max_rss, point.max_memory});
  });
}

JsonText program_text(const ProgramRecord& program) {
  return JsonText::object({{"name", program.name},
                           {"processes", program.processes},
                           {"cpu_seconds", program.cpu},
                           {"max_rss_bytes", program.max_rss},
                           {"peak_share_bytes", program.peak_share}});
}

JsonText process_text(const ProcessRecord& process) {
  const auto& status = process.wait_status;
  return JsonText::object(
      {{"id", process.id},
       {"parent_id", process.parent_id != 0 ? JsonText(process.parent_id) : JsonText()},
       {"pid", process.pid},
       {"parent_pid", process.parent_pid},
       {"name", process.name},
       {"command", process.command},
       {"start_seconds", process.start},
       {"end_seconds", process.end},
       {"exit_code", status && WIFEXITED(*status) ? JsonText(WEXITSTATUS(*status)) : JsonText()},
       {"signal", status && WIFSIGNALED(*status) ? JsonText(WTERMSIG(*status)) : JsonText()},
       {"oom_killed", process.oom_killed},
       {"cpu_seconds", process.cpu},
       {"max_rss_bytes", process.max_rss},
       {"max_memory_bytes", process.max_memory},
       {"peak_share_bytes", process.peak_share}});
}

JsonText resources_text(const Resources& used, system_clock::time_point started_at) {
  JsonText text = totals_text(used);
  text.add({{"series", series_text(used.series, started_at)},
            {"programs", JsonText::array(used.programs, program_text)},
            {"top_processes", JsonText::array(used.top_processes, process_text)},
            {"workers", workers_text(span_between({}, used.thread_reading))}});
  return text;
}

JsonText grant_text(const PoolGrant& grant) {
  const auto& granted_at = grant.granted_at;
  return JsonText::object(
      {{"needs", grant.needs},
       {"gpus", grant.gpus},
       {"asked_at", grant.asked_at},
       {"granted_at", granted_at},
       {"wait_seconds", granted_at ? Seconds(*granted_at - grant.asked_at) : JsonText()}});
}

JsonText jobserver_text(const JobserverUse& served) {
  return JsonText::object(
      {{"slots", served.slots},
       {"budget_bytes", served.budget},
       {"most_jobs", served.most_jobs},
       {"largest_job_bytes", served.largest_job > 0 ? served.largest_job : JsonText()},
       {"withheld_seconds", served.withheld}});
}

}  // namespace

JsonText record_text(const RunRecord& record) {
  constexpr std::array kOutcomes{"success",   "failure", "timeout",
                                 "cancelled", "skipped", "interrupted"};
  constexpr std::array kLimits{"timeout", "max_cpu_time", "max_memory"};
  const auto duration = std::chrono::round<system_clock::duration>(record.duration);
  const auto& used = record.resources;
  JsonText text = JsonText::object(
      {{"command", record.command},
       {"outcome", kOutcomes.at(static_cast<std::size_t>(record.outcome))},
       {"exit_code", record.exit_code},
       {"signal", record.signal},
       {"limit", record.limit ? kLimits.at(static_cast<std::size_t>(*record.limit)) : JsonText()},
       {"error", record.error},
       {"started_at", record.started_at},
       {"finished_at", record.started_at + duration},
       {"duration", record.duration},
       {"resources", used ? resources_text(*used, record.started_at) : JsonText()}});
  if (record.grant) text.add({{"grant", grant_text(*record.grant)}});
  if (record.jobserver) text.add({{"jobserver", jobserver_text(*record.jobserver)}});
  return text;
}

Json to_json(const RunRecord& record) { return record_text(record).parsed(); }
Json to_json(const PoolGrant& grant) { return grant_text(grant).parsed(); }
Json to_json(const ProcessRecord& process) { return process_text(process).parsed(); }

Json to_json(const std::vector<ProgramRecord>& programs) {
  return JsonText::array(programs, program_text).parsed();
}

Json to_json(const std::vector<SeriesPoint>& points, system_clock::time_point started_at) {
  return series_text(points, started_at).parsed();
}

std::string format_json(const RunRecord& record) { return record_text(record).text() + '\n'; }

std::optional<std::string> resource_field(const std::optional<Resources>& resources,
                                          std::string_view name) {
  const Json fields = totals_text(resources.value_or(Resources{})).parsed();
  const auto field = fields.find(std::string(name));
  if (field == fields.end()) return std::nullopt;
  if (!resources || field->is_null()) return "?";
  if (field->is_number_float()) return fmt::format("{:.6f}", field->get<double>());
  return field->is_string() ? field->get<std::string>() : dump(*field);
}

}  // namespace tidemark

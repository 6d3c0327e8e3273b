#include "report/json.h"

#include <fmt/chrono.h>
#include <sys/wait.h>

#include <cmath>

#include "base/text.h"
#include "report/report.h"
#include "report/workers_json.h"

namespace tidemark {

NLOHMANN_JSON_SERIALIZE_ENUM(Outcome, {{Outcome::success, "success"},
                                       {Outcome::failure, "failure"},
                                       {Outcome::timeout, "timeout"},
                                       {Outcome::cancelled, "cancelled"},
                                       {Outcome::skipped, "skipped"},
                                       {Outcome::interrupted, "interrupted"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Limit, {{Limit::timeout, "timeout"},
                                     {Limit::max_cpu_time, "max_cpu_time"},
                                     {Limit::max_memory, "max_memory"}})

namespace {

using std::chrono::system_clock;

Json plain(Seconds time) { return rounded(time.count(), 1e6); }

template <typename Value>
Json plain(const Value& value) {
  return value;
}

template <typename Value>
Json plain(const std::optional<Value>& value) {
  return value ? plain(*value) : Json();
}

Json totals(const Resources& used) {
  const auto rss_part = [&](Bytes RssParts::* part) {
    return used.max_rss_parts ? Json(*used.max_rss_parts.*part) : Json();
  };
  return {{"source", used.source},
          {"exact", used.exact()},
          {"inexact_reasons", used.inexact_reasons},
          {"notes", used.notes},
          {"cpu_user_seconds", plain(used.cpu_user)},
          {"cpu_system_seconds", plain(used.cpu_system)},
          {"cpu_total_seconds", plain(used.cpu_total())},
          {"run_queue_wait_seconds", plain(used.run_queue_wait)},
          {"max_memory_bytes", used.max_memory},
          {"max_memory_at_seconds", plain(used.max_memory_at)},
          {"max_memory_shared_bytes", used.max_memory_shared},
          {"max_rss_bytes", used.max_rss},
          {"max_rss_at_seconds", plain(used.max_rss_at)},
          {"max_rss_anon_bytes", rss_part(&RssParts::anon)},
          {"max_rss_file_bytes", rss_part(&RssParts::file)},
          {"max_rss_shmem_bytes", rss_part(&RssParts::shmem)},
          {"max_process_rss_bytes", used.max_process_rss},
          {"max_mapped_bytes", used.max_mapped},
          {"max_page_table_bytes", used.max_page_tables},
          {"suggested_memory_bytes", used.suggested_memory},
          {"processes", used.processes},
          {"threads", plain(used.threads)},
          {"survivors", used.survivors},
          {"oom_kills", plain(used.oom_kills)},
          {"minor_faults", used.minor_faults},
          {"major_faults", used.major_faults},
          {"voluntary_switches", plain(used.voluntary_switches)},
          {"involuntary_switches", plain(used.involuntary_switches)},
          {"read_bytes", plain(used.read)},
          {"written_bytes", plain(used.written)},
          {"storage_read_bytes", plain(used.storage_read)},
          {"storage_written_bytes", plain(used.storage_written)},
          {"samples", used.samples},
          {"detail_complete", used.detail_complete}};
}

Json with_lists(const Resources& used, system_clock::time_point started_at) {
  Json json = totals(used);
  Json processes = Json::array();
  for (const ProcessRecord& process : used.top_processes) processes.push_back(to_json(process));
  json["series"] = to_json(used.series, started_at);
  json["programs"] = to_json(used.programs);
  json["top_processes"] = std::move(processes);
  json["workers"] = workers_json(span_between({}, used.thread_reading));
  return json;
}

}  // namespace

double rounded(double value, double steps_a_unit) {
  return std::round(value * steps_a_unit) / steps_a_unit;
}

std::optional<system_clock::time_point> parse_iso_8601(const std::string& text) {
  std::tm parts{};
  std::tm zone{};
  const char* fraction = strptime(text.c_str(), "%FT%T", &parts);
  if (fraction == nullptr) return std::nullopt;
  const std::size_t digits = std::strspn(fraction, ".0123456789");
  const Seconds rest(to_number<double>({fraction, digits}).value_or(0));
  const bool fits = parts.tm_year >= 70 && parts.tm_year < 300 && rest < Seconds(1);
  if (!fits || strptime(fraction + digits, "%z", &zone) == nullptr) return std::nullopt;
  return system_clock::from_time_t(timegm(&parts) - zone.tm_gmtoff) +
         std::chrono::round<std::chrono::microseconds>(rest);
}

std::string iso_8601(system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:06}+00:00", fmt::gmtime(system_clock::to_time_t(whole)),
                     std::chrono::floor<std::chrono::microseconds>(time - whole).count());
}

Json to_json(const std::vector<SeriesPoint>& points, system_clock::time_point started_at) {
  Json series = Json::array();
  for (const SeriesPoint& point : points)
    series.push_back({plain(Seconds(started_at.time_since_epoch()) + point.until),
                      rounded(point.cpu_percent, 10), point.max_rss, point.max_memory});
  return series;
}

Json to_json(const std::vector<ProgramRecord>& programs) {
  Json list = Json::array();
  for (const ProgramRecord& program : programs)
    list.push_back({{"name", program.name},
                    {"processes", program.processes},
                    {"cpu_seconds", plain(program.cpu)},
                    {"max_rss_bytes", program.max_rss},
                    {"peak_share_bytes", program.peak_share}});
  return list;
}

Json to_json(const ProcessRecord& process) {
  const auto& status = process.wait_status;
  return {{"id", process.id},
          {"parent_id", process.parent_id != 0 ? Json(process.parent_id) : Json()},
          {"pid", process.pid},
          {"parent_pid", process.parent_pid},
          {"name", process.name},
          {"command", process.command},
          {"start_seconds", plain(process.start)},
          {"end_seconds", plain(process.end)},
          {"exit_code", status && WIFEXITED(*status) ? Json(WEXITSTATUS(*status)) : Json()},
          {"signal", status && WIFSIGNALED(*status) ? Json(WTERMSIG(*status)) : Json()},
          {"oom_killed", process.oom_killed},
          {"cpu_seconds", plain(process.cpu)},
          {"max_rss_bytes", process.max_rss},
          {"max_memory_bytes", process.max_memory},
          {"peak_share_bytes", process.peak_share}};
}

Json to_json(const PoolGrant& grant) {
  const auto& granted_at = grant.granted_at;
  return {{"needs", grant.needs},
          {"gpus", grant.gpus},
          {"asked_at", iso_8601(grant.asked_at)},
          {"granted_at", granted_at ? Json(iso_8601(*granted_at)) : Json()},
          {"wait_seconds", granted_at ? plain(Seconds(*granted_at - grant.asked_at)) : Json()}};
}

Json to_json(const RunRecord& record) {
  const auto duration = std::chrono::round<system_clock::duration>(record.duration);
  Json json{
      {"command", record.command},
      {"outcome", record.outcome},
      {"exit_code", plain(record.exit_code)},
      {"signal", plain(record.signal)},
      {"limit", plain(record.limit)},
      {"error", plain(record.error)},
      {"started_at", iso_8601(record.started_at)},
      {"finished_at", iso_8601(record.started_at + duration)},
      {"duration", plain(record.duration)},
      {"resources", record.resources ? with_lists(*record.resources, record.started_at) : Json()}};
  if (record.grant) json["grant"] = to_json(*record.grant);
  if (const auto& served = record.jobserver)
    json["jobserver"] = {
        {"slots", served->slots},
        {"budget_bytes", served->budget},
        {"most_jobs", served->most_jobs},
        {"largest_job_bytes", served->largest_job > 0 ? Json(served->largest_job) : Json()},
        {"withheld_seconds", plain(served->withheld)}};
  return json;
}

// In ASCII, so that no control character of a name can reach a terminal.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string format_json(const RunRecord& record) { return dump(to_json(record)) + '\n'; }

std::optional<std::string> resource_field(const std::optional<Resources>& resources,
                                          std::string_view name) {
  const Json fields = totals(resources.value_or(Resources{}));
  const auto field = fields.find(std::string(name));
  if (field == fields.end()) return std::nullopt;
  if (!resources || field->is_null()) return "?";
  if (field->is_number_float()) return fmt::format("{:.6f}", field->get<double>());
  return field->is_string() ? field->get<std::string>() : dump(*field);
}

bool is_modest(std::string_view json) {
  constexpr std::size_t kDeepest = 16;
  constexpr Count kMostComparisons = 8192 * 8192 / 2;
  std::vector<Count> keys{0};  // Of each open object or array.
  Count comparisons = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < json.size() && keys.size() <= kDeepest + 1; ++i) {
    const char letter = json[i];
    if (letter == '\\') ++i;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '{' || letter == '[') keys.push_back(0);
    if ((letter == '}' || letter == ']') && keys.size() > 1) keys.pop_back();
    if (letter == ':') comparisons += keys.back()++;
  }
  return keys.size() <= kDeepest + 1 && comparisons <= kMostComparisons;
}

}  // namespace tidemark

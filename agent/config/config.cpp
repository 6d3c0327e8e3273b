#include "config/config.h"

#include <glob.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <set>
#include <unordered_map>

#include "config/crontab.h"
#include "config/fleet_section.h"
#include "config/sections.h"
#include "measure/proc/node_counters.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostJobs = 100'000;
constexpr int kDeepestInclude = 16;

Result<std::string> read_socket(const YamlNode& node) {
  constexpr std::size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
  std::string path = TRY(read_path(node));
  if (path.size() > kLongest)
    return node.error("is too long for a socket; the most is {} bytes", kLongest);
  return path;
}

Status read_state(const YamlNode& node, Config& config) {
  return read_fields(node, {{"path", config.state_path, read_path},
                            {"retention", config.retention, duration_from(60)},
                            {"maxRunsPerJob", config.max_runs_per_job, integer(1, 10'000'000)}});
}

Status read_quota(const YamlNode& node, UserQuota& quota) {
  return read_fields(node, {{"liveRuns", quota.live_runs, integer(0, 100'000)},
                            {"jobs", quota.jobs, integer(0, 100'000)},
                            {"ledgerSize", quota.ledger, size_between(0)},
                            {"pool", quota.pool, read_amounts}});
}

// A full disk or a slip of the shell leaves an empty file, and loading it would remove every job.
Status refuse_empty(const SourceFile& source) {
  return Place{source.path}.error("the file is empty; to have no jobs, write 'jobs: []'");
}

// No key has a value in a file that was cut short just after 'jobs:'.
bool has_only_bare_keys(const YamlNode& root) {
  const auto is_bare = [](const YamlNode& value) { return value.is(YamlNode::Kind::null); };
  return root.is(YamlNode::Kind::map) && !root.children.empty() &&
         std::ranges::all_of(root.children, is_bare);
}

// Editors and package managers leave such files behind.
bool is_leftover(const fs::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".bak", ".disabled", ".orig", ".swp", ".rpmnew", ".rpmorig", ".rpmsave"});
  const std::string name = path.filename();
  const std::string extension = path.extension();
  return name.ends_with('~') || name.starts_with('#') || extension.starts_with(".dpkg-") ||
         extension.starts_with(".ucf-") || std::ranges::count(kExtensions, extension) > 0;
}

// Gives the files that an entry of `include` or `crontabs` names. A pattern may match nothing.
// Leftovers are skipped silently. Folders, and files that cron would ignore, add to `warnings`.
Result<std::vector<std::string>> expand_pattern(const YamlNode& node,
                                                std::vector<std::string>& warnings) {
  const std::string path = TRY(read_path(node));
  if (node.text.find_first_of("*?[") == std::string::npos) return std::vector{path};
  glob_t found{};
  const auto stop_unless_absent = [](const char* /*path*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const std::string pattern = TRY(read_pattern(node));
  const int outcome = glob(pattern.c_str(), 0, stop_unless_absent, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (outcome != 0 && outcome != GLOB_NOMATCH)
    return node.error("cannot list {}; check the folder's permissions", path);

  const bool asks_for_extension = fs::path(path).has_extension();
  std::erase_if(paths, [&](const std::string& match) {
    if (is_leftover(match)) return true;
    if (std::error_code none; fs::is_directory(match, none)) {
      warnings.push_back(match + " is a folder, and is passed over");
      return true;
    }
    if (asks_for_extension || !is_ignored_by_cron(match)) return false;
    warnings.push_back(match + " is passed over, as cron would; to run it, list it by its name");
    return true;
  });
  return paths;
}

// The keys of one file that lead to jobs.
struct JobKeys {
  const YamlNode* defaults = nullptr;
  const YamlNode* jobs = nullptr;
  const YamlNode* dags = nullptr;
  const YamlNode* watch = nullptr;
  const YamlNode* include = nullptr;
  const YamlNode* crontabs = nullptr;
  const YamlNode* host_cron = nullptr;  // Only the main file may have this key.

  std::vector<YamlField> fields() {
    return {{"jobs", jobs},         {"dags", dags},       {"watch", watch},
            {"defaults", defaults}, {"include", include}, {"crontabs", crontabs}};
  }
};

class Loader {
 public:
  explicit Loader(Permissions permissions) : sources_(permissions) {}

  Result<Config> load(const std::string& path) && {
    const SourceFile source = TRY(sources_.read_of_any_owner(path));
    TRY(note_first_use(path));
    TRY(is_crontab(source) ? add_crontab(source, {}, {}) : add_main_file(source));
    config_.pool = with_host_defaults(std::move(config_.pool));
    return std::move(config_);
  }

 private:
  Status add_main_file(const SourceFile& source) {
    TRY(sources_.check_owner(source));
    const YamlNode root = TRY(parse_yaml(source.text, source.path));
    if (root.is(YamlNode::Kind::null) || has_only_bare_keys(root)) return refuse_empty(source);
    JobKeys keys;
    const auto fleet = std::make_shared<FleetConfig>();
    config_.fleet = fleet;
    const std::vector<YamlField> settings{{"hostCron", keys.host_cron},
                                          {"pool", config_.pool, read_amounts},
                                          {"batchPools", *fleet, read_batch_pools, sources_},
                                          {"cluster", *fleet, read_cluster, sources_},
                                          {"checkEvery", config_.check_every, duration_from(1)},
                                          {"socket", config_.socket, read_socket},
                                          {"state", config_, read_state},
                                          {"web", config_.web, read_web, sources_},
                                          {"userQuota", config_.quota, read_quota}};
    TRY(read_fields(root, keys.fields() + settings));
    config_.pool = with_host_defaults(std::move(config_.pool));
    for (const auto& [resource, most] : config_.quota.pool)
      if (!config_.pool.contains(resource))
        return root.find("userQuota")->error("limits {}, which is not in the pool", resource);
    return add_jobs(keys, {}, 0);
  }

  // NOLINTBEGIN(misc-no-recursion): includes nest, to a limit.
  Status add_jobs(const JobKeys& keys, JobDraft defaults, int depth) {
    if (keys.defaults != nullptr) TRY(read_defaults(*keys.defaults, defaults, sources_));
    if (depth == 0) {
      JobConfig shared = defaults.job;
      drop_incomplete(shared.on_alert);
      config_.defaults = std::make_shared<const JobConfig>(std::move(shared));
    }
    for (const YamlNode& node : items(keys.watch)) TRY(add_watched(node, defaults));
    if (keys.host_cron != nullptr) TRY(add_host_cron(*keys.host_cron, defaults));
    if (keys.jobs != nullptr && !keys.jobs->is(YamlNode::Kind::list))
      return keys.jobs->error("expected a list; start each job with '- name: ...'");
    for (const YamlNode& node : items(keys.jobs)) {
      JobConfig job = TRY(read_job(node, defaults, sources_));
      TRY(add_job(std::move(job), node.place));
    }
    for (const YamlNode& node : items(keys.dags)) TRY(add_dag(node, defaults));
    for (const YamlNode& node : items(keys.crontabs)) TRY(add_crontabs(node, defaults.job));
    for (const YamlNode& node : items(keys.include)) {
      const auto paths = TRY(expand_pattern(node, config_.warnings));
      for (const std::string& path : paths) TRY(include(node, path, defaults, depth + 1));
    }
    return {};
  }

  Status include(const YamlNode& node, const std::string& path, const JobDraft& defaults,
                 int depth) {
    if (depth > kDeepestInclude)
      return node.error("goes over {} files deep; include them from the main file",
                        kDeepestInclude);
    const SourceFile source = TRY(node.locate(sources_.read(path)));
    TRY(node.locate(note_first_use(path)));
    if (trim(source.text).empty()) return refuse_empty(source);
    if (is_crontab(source)) return node.error("{} is a crontab; list it under crontabs", path);
    const YamlNode root = TRY(parse_yaml(source.text, source.path));
    if (has_only_bare_keys(root)) return refuse_empty(source);
    JobKeys keys;
    TRY(read_fields(root, keys.fields()));
    return add_jobs(keys, defaults, depth);
  }
  // NOLINTEND(misc-no-recursion)

  Status add_crontabs(const YamlNode& node, const JobConfig& defaults) {
    const YamlNode* pattern = node.is(YamlNode::Kind::scalar) ? &node : nullptr;
    CrontabForm form;
    if (pattern == nullptr)
      TRY(read_fields(node, {{"path", pattern},
                             {"user", form.user, read_account},
                             {"userColumn", form.user_column, read_bool}}));
    if (pattern == nullptr) return node.error("an entry has no path; add 'path: ...'");
    if (!form.user.empty() && form.user_column.value_or(false))
      return node.error("has both user and userColumn; keep one");
    const auto paths = TRY(expand_pattern(*pattern, config_.warnings));
    for (const std::string& path : paths) {
      const SourceFile source = TRY(node.locate(sources_.read_of_any_owner(path)));
      if (form.user.empty()) TRY(node.locate(note_first_use(path)));
      TRY(add_crontab(source, form, defaults));
    }
    return {};
  }

  Status add_crontab(const SourceFile& source, const CrontabForm& form, const JobConfig& defaults) {
    auto jobs = TRY(read_crontab(source, form, defaults, sources_));
    for (auto& [job, line] : jobs) {
      const Place place{source.path, line};
      if (const auto complete = complete_reporting(job); !complete)
        return place.error("{}", complete.error().message);
      TRY(add_job(std::move(job), place));
    }
    return {};
  }

  Status add_dag(const YamlNode& node, const JobDraft& defaults) {
    DagConfig dag = TRY(read_dag(node, defaults, sources_));
    TRY(take_name(dag.job.name, node.place));
    if (const auto graph = checked_graph(nodes_of(dag), config_.pool); !graph)
      return node.place.error("in '{}', {}", dag.job.name, graph.error().message);
    config_.dags.push_back(std::make_shared<const DagConfig>(std::move(dag)));
    return {};
  }

  Status add_watched(const YamlNode& node, const JobDraft& defaults) {
    WatchEntry entry = TRY(read_watch_entry(node, defaults, sources_));
    const std::string& name = entry.job->name;
    TRY(take_name(entry.owner == geteuid() ? name : fmt::format("{} of {}", name, entry.owner),
                  node.place));
    config_.watched.push_back(std::move(entry));
    return {};
  }

  Status add_host_cron(const YamlNode& node, const JobDraft& defaults) {
    const YamlNode* jobs = nullptr;
    if (!node.is(YamlNode::Kind::scalar))
      TRY(read_fields(node, {{"jobs", jobs}}));
    else if (!TRY(read_bool(node)))
      return {};
    auto& entries = config_.host_cron.emplace();
    for (const YamlNode& job : items(jobs)) {
      for (const char* key : {"schedule", "timezone", "utc", "enabled", "expect"})
        if (const YamlNode* found = job.find(key))
          return found->error("is not for a job of cron's, which has its times and its output");
      entries.push_back(TRY(read_watch_entry(job, defaults, sources_)));
    }
    return {};
  }

  Status add_job(JobConfig job, const Place& place) {
    TRY(take_name(job.name, place));
    if (const auto met = check_need(job.resources, config_.pool); !met)
      return place.error("'{}' {}; ask for less, or add to pool", job.name, met.error());
    config_.jobs.push_back(std::make_shared<const JobConfig>(std::move(job)));
    return {};
  }

  // A name must be unique among jobs, DAGs and watched jobs together.
  Status take_name(const std::string& name, const Place& place) {
    if (job_places_.size() == kMostJobs)
      return place.error("too many jobs; the most is {}", kMostJobs);
    const auto [first, fresh] =
        job_places_.emplace(name, fmt::format("{}:{}", place.file, place.line));
    if (!fresh)
      return place.error("duplicate job name '{}', first at {}; rename one", name, first->second);
    return {};
  }

  Status note_first_use(const std::string& path) {
    std::error_code ignored;
    if (files_.insert(fs::canonical(path, ignored)).second) return {};
    return fail("{} is read twice, or in a cycle; name it once", path);
  }

  Sources sources_;
  Config config_;
  std::set<std::string> files_;
  std::unordered_map<std::string, std::string> job_places_;
};

}  // namespace

std::optional<Seconds> RetryPolicy::delay_after(int failures) const {
  if (maximum_retries >= 0 && failures > maximum_retries) return std::nullopt;
  const double growth = std::min(std::pow(backoff_multiplier, failures - 1), 1e12);
  return std::min(initial_delay * growth, maximum_delay);
}

Redactor JobConfig::redactor() const {
  if (!redact) return {};
  Redactor redactor(secrets);
  redactor.add(environment.secrets());
  return redactor;
}

const Reporters* JobConfig::reporters_for(ReportEvent event) const {
  if (event == ReportEvent::alert) return &on_alert;
  if (event == ReportEvent::success) return &on_success;
  if (event == ReportEvent::failure) return &on_failure;
  return event == ReportEvent::permanent_failure ? &on_permanent_failure : nullptr;
}

Amounts with_host_defaults(Amounts pool) {
  const NodeCounters node = read_node_counters("");
  pool.emplace("cpu_slots", usable_cpus(node));
  pool.emplace("memory_mb", node.memory.total.value_or(0) / kMiB * 9 / 10);
  return pool;
}

Result<Config> load_config(const std::string& path, Permissions permissions) {
  return Loader(permissions).load(path);
}

}  // namespace tidemark

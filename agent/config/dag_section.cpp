// Reads a DAG, from a DAG file or from an entry of `dags`.
#include <algorithm>
#include <filesystem>
#include <set>

#include "config/sections.h"

namespace tidemark {
namespace {

constexpr Bytes kLargestDagFile = 128 * kMiB;
constexpr std::ptrdiff_t kMostDagValues = 8'000'000;

// A task as far as it has been read. Each starts as a copy of the DAG's defaults.
struct TaskDraft {
  TaskConfig task{.resources = {{"cpu_slots", 1}}};
  JobDraft options;
};

Result<std::string> read_task_id(const YamlNode& node) {
  std::string id = TRY(line_up_to(256)(node));
  if (printable(id) != id) return node.error("is not UTF-8 text; save the file as UTF-8");
  return id;
}

Status read_task_failure(const YamlNode& node, RetryPolicy& retry) {
  if (node.is(YamlNode::Kind::null)) retry = {};
  if (const YamlNode* report = node.find("report"))
    return report->error("a task has no reporters; put them under the DAG's own onFailure");
  return read_fields(node, {{"retry", retry, read_retry}});
}

std::vector<YamlField> task_fields(TaskDraft& draft) {
  TaskConfig& task = draft.task;
  return std::vector<YamlField>{{"id", task.id, read_task_id},
                                {"command", draft.options.command},
                                {"dependsOn", task.depends_on, list_of(read_line)},
                                {"resources", task.resources, read_amounts},
                                {"cost", task.cost, duration_from(0)},
                                {"enforceMemory", task.enforce_memory, read_bool},
                                {"onFailure", draft.options.job.retry, read_task_failure}} +
         process_fields(draft.options);
}

bool sets_options(const YamlNode& task) {
  static const auto plain = split("id command dependsOn resources cost enforceMemory");
  return std::ranges::any_of(task.children, [](const YamlNode& entry) {
    return std::ranges::find(plain, entry.key) == plain.end();
  });
}

Result<Arguments> read_task_command(const YamlNode& node, const std::string& shell) {
  if (node.is(YamlNode::Kind::scalar) && shell == JobDraft().shell)
    if (auto words = split_simple_command(node.text)) return *std::move(words);
  return read_command(node, shell);
}

Result<std::shared_ptr<const ProcessOptions>> complete_options(const YamlNode& node, JobDraft draft,
                                                               const Sources& sources) {
  draft.schedule = nullptr;
  return std::make_shared<const ProcessOptions>(TRY(complete_job(node, std::move(draft), sources)));
}

Result<std::vector<TaskConfig>> read_tasks(const YamlNode& list, const TaskDraft& defaults,
                                           const Sources& sources) {
  if (!list.is(YamlNode::Kind::list))
    return list.error("expected a list; start each task with '- id: ...'");
  const auto shared = TRY(complete_options(list, defaults.options, sources));
  TaskDraft draft;
  const auto fields = task_fields(draft);
  std::vector<TaskConfig> tasks;
  tasks.reserve(list.children.size());
  for (const YamlNode& node : list.children) {
    draft = defaults;
    TRY(read_fields(node, fields));
    TaskConfig& task = draft.task;
    if (task.id.empty()) return node.error("a task has no id; add 'id: ...'");
    if (draft.options.command == nullptr)
      return node.error("'{}' has no command; add 'command: ...'", task.id);
    if (task.enforce_memory && node.find("enforceMemory") != nullptr &&
        amount_of(task.resources, "memory_mb") == 0)
      return node.error("'{}' has no memory to enforce; add 'resources: {{memory_mb: ...}}'",
                        task.id);
    task.command = TRY(read_task_command(*draft.options.command, draft.options.shell));
    task.options = shared;
    if (sets_options(node)) task.options = TRY(complete_options(node, draft.options, sources));
    tasks.push_back(std::move(task));
  }
  return tasks;
}

// The limits and retries in the daemon's defaults apply to each task, while those that a DAG sets
// apply to its run as a whole. The other defaults, such as the environment, apply to both.
JobDraft without_task_options(JobDraft draft) {
  draft.command = nullptr;
  draft.job.execution_timeout.reset();
  draft.job.max_memory.reset();
  draft.job.retry = {};
  return draft;
}

TaskDraft task_defaults(const JobDraft& daemon, const JobDraft& dag) {
  TaskDraft defaults{.options = dag};
  JobConfig& job = defaults.options.job;
  job.execution_timeout = daemon.job.execution_timeout;
  job.max_memory = daemon.job.max_memory;
  job.retry = daemon.job.retry;
  job.secrets.clear();  // Only the DAG as a whole keeps the list.
  return defaults;
}

// A task can pass a secret on to another, and their output is captured together, so the secrets of
// each are the whole DAG's.
void gather_secrets(DagConfig& dag) {
  std::set<const ProcessOptions*> seen;
  std::set<std::string> secrets(dag.job.secrets.begin(), dag.job.secrets.end());
  std::set<std::string> files;
  for (const TaskConfig& task : dag.tasks) {
    if (!seen.insert(task.options.get()).second) continue;
    for (std::string& secret : task.options->environment.secrets())
      secrets.insert(std::move(secret));
    if (!task.options->env_file.empty()) files.insert(task.options->env_file);
  }
  dag.job.secrets.assign(secrets.begin(), secrets.end());
  dag.job.task_env_files.assign(files.begin(), files.end());
}

// `whole` is the draft of the DAG's own job. Its name is used if the node gives none.
Result<DagConfig> read_graph(const YamlNode& node, const JobDraft& defaults, JobDraft whole,
                             const Sources& sources) {
  for (const char* key : {"command", "resources", "cost", "dependsOn", "enforceMemory"})
    if (const YamlNode* misplaced = node.find(key))
      return misplaced->error("belongs to a task; put it under tasks, or defaults");
  DagConfig dag;
  const YamlNode* tasks = nullptr;
  const YamlNode* for_tasks = nullptr;
  TRY(read_job_keys(node, whole, sources,
                    {{"tasks", tasks},
                     {"defaults", for_tasks},
                     {"failFast", dag.fail_fast, read_bool},
                     {"pool", dag.pool, read_amounts}}));
  if (whole.job.name.empty()) return node.error("a DAG has no name; add 'name: ...'");
  if (tasks == nullptr)
    return node.error("'{}' has no tasks; list them under 'tasks:'", whole.job.name);
  TaskDraft each = task_defaults(defaults, whole);
  if (for_tasks != nullptr) TRY(read_fields(*for_tasks, task_fields(each)));
  if (!each.task.id.empty()) return for_tasks->error("cannot have an id; give each task its own");
  dag.tasks = TRY(read_tasks(*tasks, each, sources));
  dag.job = TRY(complete_job(node, std::move(whole), sources));
  gather_secrets(dag);
  return dag;
}

}  // namespace

std::optional<Arguments> split_simple_command(std::string_view line) {
  static const auto shell_words = split(
      ". : alias bg break case cd chdir command continue do done echo elif else esac eval exec "
      "exit export fc fg fi for getopts hash if jobs kill local pwd read readonly return set shift "
      "then times trap type ulimit umask unalias unset until wait while");
  line = trim(line);
  if (line.find_first_of("#;\"'\\*?[]&|<>(){}$`^~!\n") != std::string_view::npos)
    return std::nullopt;
  const auto words = split(line, " \t");
  if (words.empty() || words.front().find('=') != std::string_view::npos ||
      std::ranges::count(shell_words, words.front()) > 0)
    return std::nullopt;
  return Arguments(words.begin(), words.end());
}

Result<DagConfig> read_dag(const YamlNode& node, const JobDraft& defaults, const Sources& sources) {
  if (const YamlNode* pool = node.find("pool"))
    return pool->error("the daemon has one pool for all; move this to the top of the main file");
  return read_graph(node, defaults, without_task_options(defaults), sources);
}

Result<DagConfig> load_dag_file(const std::string& path) {
  const Sources sources(Permissions::ignore, kLargestDagFile);
  const SourceFile source = TRY(sources.read(path));
  const YamlNode root = TRY(parse_yaml(source.text, source.path, kMostDagValues));
  if (const YamlNode* dags = root.find("dags"))
    return dags->error("is for the daemon's configuration; a DAG file is one entry of it");
  JobDraft defaults;
  // On a terminal, the output is the point. A job's is only kept for later.
  defaults.job.max_output = kAllOutput;
  defaults.job.kill_timeout = Seconds(5);
  const std::string stem = std::filesystem::path(path).stem();
  defaults.job.name = check_job_name(stem) ? stem : "dag";
  DagConfig dag = TRY(read_graph(root, defaults, defaults, sources));
  dag.own_pool = root.find("pool") != nullptr;
  dag.pool = with_host_defaults(std::move(dag.pool));
  return dag;
}

std::vector<DagNode> nodes_of(const DagConfig& dag) {
  std::vector<DagNode> nodes;
  nodes.reserve(dag.tasks.size());
  for (const TaskConfig& task : dag.tasks)
    nodes.push_back({task.id, task.depends_on, {task.resources}, task.cost.value_or(kDefaultCost)});
  return nodes;
}

Result<Dag> checked_graph(std::vector<DagNode> nodes, const Amounts& pool) {
  auto dag = Dag::from(std::move(nodes));
  if (!dag) return fail("{}", dag.error());
  if (const auto fits = dag->check_against(pool); !fits) return fail("{}", fits.error());
  return *std::move(dag);
}

}  // namespace tidemark

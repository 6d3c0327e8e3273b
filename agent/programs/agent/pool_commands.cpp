// The daemon's pool and its DAGs, on the command line.
#include "programs/agent/commands.h"
#include "ui/cli/answers.h"
#include "ui/text/table.h"

namespace tidemark {
namespace {

TableRow claim_row(const Json& claim) {
  std::vector<std::string> needs;
  for (const auto& need : claim["needs"].items())
    needs.push_back(need.key() + '=' + need.value().dump());
  const auto gpus = claim["gpus"].get<std::vector<std::string>>();
  const std::string holds = gpus.empty() ? "holds" : "holds GPU " + join(gpus, ",");
  return {word_cell(claim["label"]),
          word_cell(claim["owner"]),
          word_cell(claim["pid"]),
          join(needs, ","),
          duration_cell(claim["wait_seconds"]),
          claim.contains("why") ? "waits: " + word_cell(claim["why"]) : holds};
}

std::string show_pool(const std::string& body, TextStyle style) {
  const Json pool = Json::parse(body);
  std::vector<TableRow> resources{{"RESOURCE", "CAPACITY", "HELD", "WANTED", "QUOTA"}};
  for (const auto& entry : pool["resources"].items()) {
    TableRow& row = resources.emplace_back(TableRow{entry.key()});
    for (const char* figure : {"capacity", "allocated", "wanted", "quota"})
      row.push_back(word_cell(entry.value()[figure]));
  }
  std::vector<TableRow> claims{{"CLAIM", "OWNER", "PID", "NEEDS", "WAITED", "STATE"}};
  for (const char* list : {"holders", "waiters"})
    for (const Json& claim : pool[list]) claims.push_back(claim_row(claim));
  return table(resources, style) + (claims.size() > 1 ? '\n' + table(claims, style) : "");
}

std::string show_document(const std::string& body, TextStyle style) {
  // Json keeps the order of keys, at a cost that grows with the square of the number of tasks.
  auto document = nlohmann::json::parse(body);
  std::vector<TableRow> rows{{"TASK", "STATE", "WALL", "CPU", "MEMORY", "WHY"}};
  for (const auto& entry : document["tasks"].items()) {
    auto& task = entry.value();
    auto& used = task["resources"];
    rows.push_back({entry.key(), word_cell(task["state"]), duration_cell(task["duration"]),
                    duration_cell(used["cpu_total_seconds"]), size_cell(used["max_memory_bytes"]),
                    word_cell(task["why"])});
  }
  const auto word = [&](const char* key) { return printable(word_cell(Json(document[key]))); };
  return fmt::format("{}  run {}  {}\n", word("name"), word("run_key"), word("state")) +
         table(rows, style);
}

}  // namespace

Result<int> grants_command(const PoolQuery& query) {
  return print_reply({{"ask", "pool"}}, query.json, show_pool);
}

Result<int> dags_command(const PoolQuery& query) {
  if (!query.dag) return job_command({.verb = "dags", .json = query.json});
  return print_reply({{"ask", "dag_run"}, {"job", *query.dag}, {"run_key", query.run}}, query.json,
                     show_document);
}

}  // namespace tidemark

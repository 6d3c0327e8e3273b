#include "programs/pools/commands.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "batch/condor.h"
#include "batch/slurm.h"
#include "config/text/job_name.h"
#include "config/text/lines.h"
#include "gateway/notify/transport.h"
#include "measure/measurement.h"
#include "programs/pools/tables.h"
#include "protocol/daemon_link.h"
#include "ui/cli/options.h"
#include "ui/cli/output.h"

namespace tidemark {
namespace {

constexpr Seconds kPatience{30};

struct PoolOptions {
  BatchPoolQuery query;
  std::optional<std::string> output;

  ReportTarget target{.url = environment("TIDEMARK_REPORT_URL")};
  std::optional<std::string> token_file;
  std::optional<Seconds> interval;
  std::vector<std::string> queues;

  JobWhereabouts job{.node = environment("SLURMD_NODENAME"),
                     .job = environment("SLURM_JOB_ID"),
                     .account = environment("SLURM_JOB_ACCOUNT"),
                     .partition = environment("SLURM_JOB_PARTITION")};

  std::optional<std::string> name;
  bool json = false;
};

Result<std::string> parse_pool_name(const std::string& name) {
  if (check_job_name(name)) return name;
  return fail("'{}' is not a name; use letters, digits, '_', '-' and '.'", name);
}

void add_timeout(CLI::App& command, BatchPoolQuery& query) {
  add_parsed(command, "--timeout", "DURATION", query.timeout, duration_from(Seconds(0.001)),
             "Give up on a query after so long (60s)");
}

void add_query(CLI::App& command, BatchPoolQuery& query) {
  auto* system = command.add_option_group("Batch system")->require_option(1);
  system->add_flag("--slurm", query.slurm, "Ask sinfo and squeue");
  auto* condor = system->add_flag("--condor")->description("Ask condor_status");
  command
      .add_option("--collector", query.collector,
                  "Ask this one, not that of HTCondor's configuration")
      ->type_name("HOST:PORT")
      ->needs(condor);
  add_parsed(command, "--pool", "NAME", query.pool, parse_pool_name, "The pool's name");
  add_timeout(command, query);
}

void add_report(CLI::App& command, PoolOptions& options) {
  add_query(command, options.query);
  command.get_option("--pool")->required();
  command.add_option("--url", options.target.url, "The daemon to post to ($TIDEMARK_REPORT_URL)")
      ->type_name("URL");
  command
      .add_option("--token-file", options.token_file,
                  "Holds the pool's reporter token (or set $TIDEMARK_REPORT_TOKEN)")
      ->type_name("FILE");
  command.add_option("--ca-file", options.target.ca_file, "Trust only these authorities")
      ->type_name("FILE");
  command.add_flag("--allow-http", options.target.allow_http, "Allow http:// beyond loopback");
  command.add_option("--queue", options.queues, "A queue that draws on the pool; give it for each")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_parsed(command, "--interval", "DURATION", options.interval, duration_from(Seconds(1)),
             "How often this runs; a record is stale after three of these (5m)");
}

void add_sample(CLI::App& command, PoolOptions& options) {
  command.add_option("--account", options.job.account, "Our account (the job's)")
      ->type_name("NAME");
  command.add_option("--partition", options.job.partition, "The partition (the job's)")
      ->type_name("NAME");
  add_timeout(command, options.query);
}

void add_commands(CLI::App& app, PoolOptions& options) {
  auto* read = app.add_subcommand("read", "Ask a batch system how full it is, and print JSON");
  add_query(*read, options.query);
  add_report(*app.add_subcommand("report", "Ask a batch system, and post its reading to a daemon"),
             options);
  auto* sample = app.add_subcommand("sample", "Inside a Slurm job, print what it sees of its pool");
  add_sample(*sample, options);
  for (auto* command : {read, sample})
    command->add_option("-o,--output", options.output, "Write it here")->type_name("FILE");

  auto* queues = app.add_subcommand("queues", "Show the daemon's queues and their waits, or one");
  queues->add_option("queue", options.name, "A queue's name")->type_name("");
  auto* list = app.add_subcommand("list", "Show the daemon's batch pools, or one");
  list->add_option("pool", options.name, "A pool's name")->type_name("");
  auto* fleet = app.add_subcommand("fleet", "Show the nodes that report to the daemon");
  for (auto* command : {&app, queues, list, fleet})
    command->add_flag("--json", options.json, "Print the daemon's answer");
}

Result<std::string> reporter_token(const std::optional<std::string>& path) {
  if (path) {
    const std::string saved = TRY(read_file(*path));
    return std::string(trim(TRY(normalize_text(saved, *path))));
  }
  std::string token(trim(environment("TIDEMARK_REPORT_TOKEN")));
  if (token.empty())
    return fail("there is no token; give --token-file or set TIDEMARK_REPORT_TOKEN");
  return token;
}

Result<int> report_pool(const PoolOptions& options) {
  ReportTarget target = options.target;
  if (target.url.empty()) return fail("say where to post with --url");
  target.token = TRY(reporter_token(options.token_file));
  TRY(target.check());
  Json record = options.query.collect();
  if (!options.queues.empty()) record["queues"] = options.queues;
  if (options.interval) record["interval"] = options.interval->count();
  const Status sent = send_host_report(target, options.query.pool, dump(record), kPatience);
  if (sent) return 0;
  complain(fmt::format("cannot report to {}: {}", target.url, sent.error().message));
  return 1;
}

Result<Json> sample_pool(const PoolOptions& options) {
  JobWhereabouts job = options.job;
  if (job.partition.empty())
    return fail("this is not a Slurm job; run it inside one, or give --partition");
  if (utsname host{}; job.node.empty() && uname(&host) == 0) job.node = host.nodename;
  return sample_slurm(job, options.query.timeout);
}

Result<std::string> show_from_daemon(const std::string& verb, const PoolOptions& options,
                                     TextStyle style) {
  Json question{{"ask", verb == "list" ? "batch_pools" : verb}};
  if (options.name)
    question = verb == "list" ? Json{{"ask", "batch_pool"}, {"pool", *options.name}}
                              : Json{{"ask", "queue"}, {"queue", *options.name}};
  DaemonLink link = TRY(DaemonLink::open(daemon_socket()));
  const std::string body = TRY(link.ask(question, kPatience));
  return options.json ? body + '\n' : show_answer(question["ask"], Json::parse(body), style);
}

Result<std::string> text_for(const std::string& verb, const PoolOptions& options, TextStyle style) {
  if (verb == "read") return dump(options.query.collect()) + '\n';
  if (verb == "sample") return dump(TRY(sample_pool(options))) + '\n';
  return show_from_daemon(verb, options, style);
}

}  // namespace

Json BatchPoolQuery::collect() const {
  const Json reading = slurm ? read_slurm(timeout) : read_condor(collector, timeout);
  return {{"pool", pool.empty() ? reading["scheduler"] : Json(pool)},
          {"collected_at", iso_8601(std::chrono::system_clock::now())},
          {"reading", reading}};
}

Result<int> pool_command(std::span<char*> arguments) {
  PoolOptions options;
  CLI::App app("Batch pools, queues and the fleet: why is my work waiting?", "agent pool");
  add_commands(*app.require_subcommand(0, 1), options);
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  const auto chosen = app.get_subcommands();
  const std::string verb = chosen.empty() ? "queues" : chosen.front()->get_name();
  if (verb == "report") return report_pool(options);

  Destination output = TRY(Destination::open(options.output, STDOUT_FILENO));
  const std::string text = TRY(text_for(verb, options, output.style()));
  TRY(output.clear());
  TRY(output.write(text));
  TRY(output.close());
  return 0;
}

}  // namespace tidemark

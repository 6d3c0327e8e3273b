// tidemark-pools: `agent pool`, and the helper that reads pools and posts reports for the daemon.
#include <unistd.h>

#include <csignal>

#include "base/identity.h"
#include "batch/query.h"
#include "config/text/lines.h"
#include "config/text/words.h"
#include "exec/user.h"
#include "gateway/notify/transport.h"
#include "programs/pools/tables.h"
#include "protocol/orders.h"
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

  SlurmJobPlace job{.node = environment("SLURMD_NODENAME"),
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

// Asks the batch system. What could not be read is an error within the reading.
PoolReport read_batch_pool(const BatchPoolQuery& query) {
  PoolReport report;
  report.reading =
      query.slurm ? read_slurm(query.timeout) : read_condor(query.collector, query.timeout);
  report.collected_at = wall_clock();
  report.pool = query.pool.empty() ? report.reading.scheduler.value_or(Label()) : query.pool;
  return report;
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
  PoolReport report = read_batch_pool(options.query);
  if (!options.queues.empty()) report.queues.emplace(options.queues.begin(), options.queues.end());
  if (options.interval) report.interval = Figure(options.interval->count());
  const Status sent = send_host_report(target, options.query.pool, to_json(report), kPatience);
  if (sent) return 0;
  complain(fmt::format("cannot report to {}: {}", target.url, sent.error().message));
  return 1;
}

Result<PoolSample> sample_pool(const PoolOptions& options) {
  SlurmJobPlace job = options.job;
  if (job.partition.empty())
    return fail("this is not a Slurm job; run it inside one, or give --partition");
  if (job.node.empty()) job.node = host_name();
  return sample_slurm(job, options.query.timeout);
}

Result<int> pool_command(std::span<char*> arguments) {
  PoolOptions options;
  CLI::App app("Batch pools, queues and the fleet: why is my work waiting?", "agent pool");
  add_commands(*app.require_subcommand(0, 1), options);
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;
  const auto chosen = app.get_subcommands();
  const std::string verb = chosen.empty() ? "queues" : chosen.front()->get_name();
  if (verb == "report") return report_pool(options);
  if (verb != "read" && verb != "sample") return print_pool_table(verb, options.name, options.json);

  Destination output = TRY(Destination::open(options.output, STDOUT_FILENO));
  const std::string text =
      verb == "read" ? to_json(read_batch_pool(options.query)) : to_json(TRY(sample_pool(options)));
  TRY(output.clear());
  TRY(output.write(text + '\n'));
  TRY(output.close());
  return 0;
}

Result<HelperAnswer> carry_out(const HelperOrder& order) {
  const auto& post = order.post;
  Fd authorities;  // The CA file is copied, since perhaps only root may read it.
  if (post && !post->ca_file.empty()) {
    const std::string certificates = TRY(read_file(post->ca_file));
    authorities = TRY(file_holding(certificates));
  }
  TRY(give_up_privileges(order.user));
  if (order.read) return HelperAnswer{.report = read_batch_pool(*order.read)};
  if (!post) return fail("the order has neither 'read' nor 'post'");
  const ReportTarget target{
      .url = post->url, .token = post->token, .ca_file = authorities ? path_of(authorities) : ""};
  TRY(send_host_report(target, post->key, post->record.text, post->timeout));
  return HelperAnswer();
}

Result<int> helper_command() {
  const std::string order = TRY(read_all(STDIN_FILENO));
  const auto answer = from_json<HelperOrder>(order).and_then(carry_out);
  TRY(write_all(STDOUT_FILENO,
                to_json(answer ? *answer : HelperAnswer{.error = Label(answer.error().message)})));
  return 0;
}

Result<int> serve_pools(std::span<char*> arguments) {
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // If ignored, a failed query would look sound.
  const std::string_view verb = arguments.size() > 1 ? arguments[1] : "";
  if (verb == "pool") return pool_command(arguments.subspan(1));
  if (verb == "helper") return helper_command();
  return fail("this program is started by 'agent'; see 'agent pool --help'");
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::serve_pools, count, arguments);
}

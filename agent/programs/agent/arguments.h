// The options of the subcommands that `agent` runs itself.
#pragma once

#include "programs/agent/commands.h"

namespace CLI {
class App;
}

namespace tidemark {

// `arguments` is the command line. Options that it cannot mean are left out, to start sooner.
CLI::App* add_run(CLI::App& app, RunOptions& options, std::span<char*> arguments);
CLI::App* add_attach(CLI::App& app, AttachOptions& options);
// The one that is named sets `query.verb`.
void add_job_commands(CLI::App& app, JobOptions& query);
CLI::App* add_dags(CLI::App& app, PoolQuery& query);
CLI::App* add_grants(CLI::App& app, PoolQuery& query);
CLI::App* add_ui(CLI::App& app, std::optional<std::string>& url);

// Cuts the command off the arguments of `agent run`: what follows "--", or else the first word that
// is neither an option nor an option's value.
std::vector<std::string> take_command(std::span<char*>& arguments, const CLI::App& run);

}  // namespace tidemark

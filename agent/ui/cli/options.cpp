#include "ui/cli/options.h"

#include <unistd.h>

#include "base/files.h"

namespace tidemark {
namespace {

// The innermost subcommand that was named.
const CLI::App& chosen_command(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return *command;
}

Result<std::optional<int>> print_and_end(const std::string& text) {
  TRY(write_all(STDOUT_FILENO, text));
  return 0;
}

Error misuse(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& command = chosen_command(app);
  const std::string help = fmt::format("'{} --help'", full_name(command));
  std::vector<std::string> extras = app.remaining(true);
  std::erase(extras, "--");
  if (extras.empty()) return {fmt::format("{}; see {}", error.what(), help)};
  const std::string& word = extras.front();
  if (word.starts_with('-'))
    return {fmt::format("there is no option {}; {} lists them", word, help)};
  if (command.get_require_subcommand_max() > 0 && command.get_parent() == nullptr)
    return {fmt::format("there is no subcommand '{}'; {} lists them", word, help)};
  return {fmt::format("'{}' is one argument too many; see {}", word, help)};
}

}  // namespace

CLI::Option* add_source_option(CLI::App& app, SourceChoice& source) {
  return add_choice(app, "--source", source,
                    {{"auto", SourceChoice::automatic},
                     {"ebpf", SourceChoice::ebpf},
                     {"proc", SourceChoice::proc}},
                    "How to measure (auto: eBPF, or else /proc)");
}

void add_report_files(CLI::App& app, OutputOptions& output) {
  app.add_option("-o,--output", output.path, "Write the report here; - is stdout")
      ->type_name("FILE");
  app.add_option("--trace", output.trace_path, "Also write a trace for Perfetto or Chrome")
      ->type_name("FILE");
  app.add_option("--html", output.html_path, "Also write a page with charts, as one file")
      ->type_name("FILE");
}

Result<std::optional<int>> parse_arguments(CLI::App& app, std::span<char*> arguments) {
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    return print_and_end(format_help(chosen_command(app)));
  } catch (const CLI::CallForVersion& version) {
    return print_and_end(fmt::format("{}\n", version.what()));
  } catch (const CLI::ExtrasError& error) {
    return tl::unexpected(misuse(app, error));
  } catch (const CLI::RequiredError& error) {
    return tl::unexpected(misuse(app, error));
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }
}

}  // namespace tidemark

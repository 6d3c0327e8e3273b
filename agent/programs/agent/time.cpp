// `agent time` stands in for GNU time.
#include <getopt.h>
#include <unistd.h>

#include <array>

#include "programs/agent/commands.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

constexpr std::string_view kHelp = R"(Stand in for GNU time

Usage: agent time [OPTIONS] COMMAND [ARGUMENT...]

Options:
  -f, --format FORMAT  What to print; $TIME gives the default
  -p, --portability    Print real, user and sys, as POSIX has it
  -v, --verbose        Print everything, a line each
  -o, --output FILE    Write here instead of to stderr
  -a, --append         Add to that file instead of replacing it
  -q, --quiet          Do not say that the command failed
  -V, --version        Print the version
  -h, --help           Print this help

FORMAT takes all of GNU time's specifiers, with their meaning there. %{FIELD} gives a figure of
the whole tree: any field of the record's resources, such as %{max_memory_bytes},
%{cpu_total_seconds} or %{exact}.
)";

struct TimeOptions {
  std::string_view format = kDefaultTimeFormat;
  std::optional<std::string> path;
  bool append = false;
  bool quiet = false;
  std::optional<std::string_view> only_print;
  std::vector<std::string> command;
};

// Uses getopt, so that abbreviations and clusters work as they do in GNU time.
Result<TimeOptions> parse(std::span<char*> arguments) {
  static constexpr std::array<option, 9> kLongOptions{
      {{"append", no_argument, nullptr, 'a'},
       {"format", required_argument, nullptr, 'f'},
       {"help", no_argument, nullptr, 'h'},
       {"output-file", required_argument, nullptr, 'o'},
       {"portability", no_argument, nullptr, 'p'},
       {"quiet", no_argument, nullptr, 'q'},
       {"verbose", no_argument, nullptr, 'v'},
       {"version", no_argument, nullptr, 'V'},
       {}}};
  TimeOptions options;
  if (const char* preferred = std::getenv("TIME")) options.format = preferred;
  bool verbose = false;
  const auto next = [&] {
    return getopt_long(static_cast<int>(arguments.size()), arguments.data(), "+:af:ho:pqvV",
                       kLongOptions.data(), nullptr);
  };
  for (int word = optind, letter = 0; (letter = next()) != -1; word = optind) {
    switch (letter) {
      case 'a':
        options.append = true;
        break;
      case 'f':
        options.format = optarg;
        break;
      case 'o':
        options.path = std::string_view(optarg) == "-" ? "./-" : optarg;
        break;
      case 'p':
        options.format = kPortableTimeFormat;
        break;
      case 'q':
        options.quiet = true;
        break;
      case 'v':
        verbose = true;
        break;
      case 'h':
        return TimeOptions{.only_print = kHelp};
      case 'V':
        return TimeOptions{.only_print = "agent time (Tidemark) " TIDEMARK_VERSION "\n"};
      case ':':
        return fail("{} needs a value", arguments[word]);
      default:
        return fail("there is no option {}; 'agent time --help' lists them", arguments[word]);
    }
  }
  if (verbose) options.format = kVerboseTimeFormat;
  options.quiet |= options.format.data() == kPortableTimeFormat.data();
  options.command.assign(arguments.begin() + optind, arguments.end());
  if (options.command.empty()) return fail("name a command to time, as in 'agent time make'");
  return options;
}

}  // namespace

Result<int> time_command(std::span<char*> arguments) {
  const TimeOptions options = TRY(parse(arguments));
  if (options.only_print)
    return write_all(STDOUT_FILENO, *options.only_print).map([] { return 0; });
  const bool needs_tree = TRY(time_format_needs_tree(options.format));
  const auto caller = TRY(sudo_caller());
  Destination output = TRY(Destination::open(options.path, STDERR_FILENO, caller));
  if (!options.append) TRY(output.clear());

  GroupWitness witness;
  auto measurement =
      needs_tree ? Measurement::open({.series = {.history = 0}}) : fail("not needed");
  const auto [record, usage] =
      TRY(wrap({.command = {.arguments = options.command, .user = caller, .needs_own_maxrss = true},
                .supervision = {.meter = measurement ? &measurement->meter : nullptr},
                .witness = &witness,
                .redactor = {}}));  // %C is the command as it was given.
  if (record.error) complain(*record.error);
  if (needs_tree && !measurement) complain("not measured: " + measurement.error().message);
  // A format that shows %{exact} says so itself.
  if (record.resources && options.format.find("%{exact}") == std::string_view::npos)
    for (const std::string& reason : record.resources->inexact_reasons) complain(reason);
  TRY(output.write((options.quiet ? "" : time_failure_line(record)) +
                   format_time(options.format, record, usage)));
  TRY(output.close());
  return exit_status(record);
}

}  // namespace tidemark

#include "service/ui_command.h"

#include <unistd.h>

#include "cli/options.h"
#include "cli/output.h"
#include "client/daemon_link.h"
#include "client/measurement.h"

namespace tidemark {
namespace {

Result<std::string> parse_dashboard_url(const std::string& text) {
  for (const std::string_view scheme : {"http://", "https://"})
    if (equal_ignoring_case(std::string_view(text).substr(0, scheme.size()), scheme)) return text;
  return fail("'{}' is not an address; write it like http://localhost:9745", text);
}

}  // namespace

Result<int> ui_command(std::span<char*> arguments) {
  std::optional<std::string> url;
  CLI::App app("Print a link that signs in to the dashboard", "agent ui");
  add_parsed(app, "--url", "URL", url, parse_dashboard_url,
             "Where the browser finds the daemon, if through a tunnel or a proxy");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  DaemonLink link = TRY(DaemonLink::open(daemon_socket()));
  const Json invitation = TRY(link.ask_json({{"ask", "ui"}}, Seconds(30)));
  std::string base = url.value_or(invitation.value("url", ""));
  if (!base.ends_with('/')) base += '/';

  // A browser never sends what follows the '#', so the code reaches no proxy's log.
  std::string text = fmt::format("{}#sign-in={}\n", base, invitation.value("code", ""));
  if (isatty(STDOUT_FILENO) != 0)
    text += fmt::format("This link signs you in once, within {:g} seconds.\n",
                        invitation.value("seconds", 0.0));
  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  TRY(output.write(text));
  return 0;
}

}  // namespace tidemark

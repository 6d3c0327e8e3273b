#include <unistd.h>

#include "programs/agent/commands.h"
#include "ui/cli/answers.h"

namespace tidemark {

Result<int> ui_command(const std::optional<std::string>& url) {
  const Json invitation = Json::parse(TRY(ask_daemon({{"ask", "ui"}})));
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

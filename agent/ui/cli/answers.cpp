#include "ui/cli/answers.h"

#include <unistd.h>

#include "measure/measurement.h"
#include "protocol/daemon_link.h"
#include "ui/cli/output.h"

namespace tidemark {

Result<std::string> ask_daemon(Json question) {
  DaemonLink link = TRY(DaemonLink::open(daemon_socket()));
  return link.ask(std::move(question), Seconds(30));
}

Result<int> print_reply(Json question, bool as_json, const ShowAnswer& show) {
  const std::string body = TRY(ask_daemon(std::move(question)));
  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  TRY(output.write(as_json ? body + '\n' : show(body, output.style())));
  return 0;
}

}  // namespace tidemark

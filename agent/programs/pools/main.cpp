// tidemark-pools: `agent pool`, and the helper that reads pools and posts reports for the daemon.
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "exec/user.h"
#include "gateway/notify/transport.h"
#include "programs/pools/commands.h"

namespace tidemark {
namespace {

Result<HelperAnswer> carry_out(const HelperOrder& order) {
  const auto& post = order.post;
  Fd authorities;  // A copy, since perhaps only root may read the file.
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

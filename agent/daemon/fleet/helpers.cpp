#include "daemon/fleet/helpers.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "daemon/gateway_process.h"

namespace tidemark {
namespace {

constexpr Seconds kHelperGrace{10};
constexpr Bytes kLongestHelperAnswer = 512 * kKiB;

// The order holds a token, so it goes on stdin.
Result<Subprocess> start_helper(const HelperOrder& order, Variables variables) {
  for (const char* name : {"PATH", "SLURM_CONF", "CONDOR_CONFIG"})
    if (const std::string value = environment(name); !value.empty()) variables.emplace(name, value);
  const std::string program = TRY(find_program("tidemark-pools"));
  return Subprocess::start({.arguments = {program, "helper"},
                            .environment = network_environment(),
                            .variables = std::move(variables),
                            .directory = "/"},
                           {.input = to_json(order), .shares_stderr = true});
}

// The child has read what others wrote, so it is trusted no more than they are.
Result<HelperAnswer> answer_of(const Subprocess& helper) {
  auto answer = from_json<HelperAnswer>(helper.output(kLongestHelperAnswer));
  if (!answer) return fail("tidemark-pools ended with no answer");
  if (answer->error) return fail("{}", std::string_view(*answer->error));
  return answer;
}

}  // namespace

void HelperProcesses::send(HelperOrder order, Variables variables, Done done) {
  order.user = unprivileged_user();
  auto helper = start_helper(order, std::move(variables));
  if (!helper) return done(tl::unexpected(helper.error()));
  const pid_t pid = helper->pid();
  const Seconds patience = (order.read ? order.read->timeout : order.post->timeout) + kHelperGrace;
  under_way_.emplace(pid, Helper{*std::move(helper), std::move(done),
                                 loop_.after(patience, [pid] { kill(pid, SIGKILL); })});
}

void HelperProcesses::child_ended(pid_t pid, int wait_status) {
  const auto ended = under_way_.extract(pid);
  if (!ended) return;
  ended.mapped().process.note_reaped(wait_status);
  ended.mapped().done(answer_of(ended.mapped().process));
}

}  // namespace tidemark

#include "daemon/fleet/helpers.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "daemon/gateway_process.h"
#include "exec/spawn.h"

namespace tidemark {
namespace {

constexpr Seconds kErrandGrace{10};
constexpr Bytes kLongestErrandAnswer = 512 * kKiB;

std::vector<std::string> errand_environment(Errands::Variables variables) {
  for (const char* name : {"PATH", "SLURM_CONF", "CONDOR_CONFIG"})
    if (const std::string value = environment(name); !value.empty()) variables.emplace(name, value);
  std::vector<std::string> all = network_environment();
  for (const auto& [name, value] : variables) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

// The order holds a token, so it goes on stdin.
Result<pid_t> start_errand(Json order, const Errands::Variables& variables, const Fd& answer) {
  choose_unprivileged_user(order);
  const Fd input = TRY(file_holding(dump(order)));
  const std::string program = TRY(find_program("tidemark-pools"));
  const Child child = TRY(spawn({.arguments = {program, "errand"},
                                 .signal_mask = sigset_t{},
                                 .descriptors = {input.get(), answer.get()},
                                 .environment = errand_environment(variables),
                                 .directory = "/",
                                 .own_session = true}));
  if (child.exec_error) return tl::unexpected(*child.exec_error);
  return child.pid;
}

// The child has read what others wrote, so it is trusted no more than they are.
Result<Json> errand_answer(const Fd& file) {
  std::string text(std::clamp<off_t>(lseek(file.get(), 0, SEEK_END), 0, kLongestErrandAnswer),
                   '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  Json answer = is_modest(text) ? Json::parse(text, nullptr, /*allow_exceptions=*/false) : Json();
  if (!answer.is_object()) return fail("tidemark-pools ended with no answer");
  if (!answer.contains("error")) return answer;
  return fail("{}", answer["error"].is_string() ? answer["error"].get<std::string>() : "it failed");
}

}  // namespace

void Errands::send(Json order, const Variables& variables, Done done) {
  const Seconds patience = Seconds(order.at("timeout").get<double>()) + kErrandGrace;
  auto answer = file_holding("");
  if (!answer) return done(tl::unexpected(answer.error()));
  const auto child = start_errand(std::move(order), variables, *answer);
  if (!child) return done(tl::unexpected(child.error()));
  under_way_[*child] = {*std::move(answer), std::move(done),
                        loop_.after(patience, [pid = *child] { kill(pid, SIGKILL); })};
}

void Errands::child_ended(pid_t pid) {
  if (const auto ended = under_way_.extract(pid))
    ended.mapped().done(errand_answer(ended.mapped().answer));
}

}  // namespace tidemark

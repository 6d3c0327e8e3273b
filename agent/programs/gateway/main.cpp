// The daemon's process for all that touches the network. The core starts it with a socket to itself
// on descriptor 3 and the HTTP listeners after that, and it lives for as long as that socket does.
// With --openapi it only prints the API's document.
#include <fcntl.h>
#include <malloc.h>

#include <boost/asio/steady_timer.hpp>
#include <csignal>

#include "base/files.h"
#include "base/identity.h"
#include "base/log.h"
#include "exec/user.h"
#include "gateway/core_link.h"
#include "gateway/mcp/mcp.h"
#include "gateway/notify/dispatcher.h"
#include "gateway/server.h"
#include "measure/node_load.h"

namespace tidemark {
namespace {

namespace asio = boost::asio;

constexpr int kCoreFd = 3;

// Runs no destructor, since one would wait for a slow reporter.
[[noreturn]] void exit_for(const std::exception& error) {
  const auto* failure = dynamic_cast<const boost::system::system_error*>(&error);
  const bool core_left = failure != nullptr && (failure->code() == asio::error::eof ||
                                                failure->code() == asio::error::broken_pipe ||
                                                failure->code() == asio::error::connection_reset);
  if (!core_left) log_error(fmt::format("the gateway: {}", error.what()));
  _exit(core_left ? EXIT_SUCCESS : EXIT_FAILURE);
}

void prepare_process() {
  // A terminal sends these to the whole daemon, and the core decides what they mean.
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE}) std::ignore = std::signal(signal, SIG_IGN);
  limit_open_files(~Count());
  // Left to itself, malloc keeps the memory of a large scrape, and a heap for each thread.
  mallopt(M_MMAP_THRESHOLD, 128 * 1024);
  mallopt(M_ARENA_MAX, 1);
}

class Gateway {
 public:
  Gateway(asio::io_context& loop, CoreLink& core, const GatewaySetup& setup, Sessions& sessions)
      : core_(core),
        sessions_(sessions),
        node_(
            {host_name(), {setup.core_pid, getpid()}, setup.history_interval, setup.history_points},
            now()),
        history_timer_(loop),
        dispatcher_(host_name(), std::bind_front(&CoreLink::tell, &core)) {
    core.listen([this](const GatewayOrder& order) { obey(order); });
    if (setup.history_interval) record_history_every(*setup.history_interval);
  }

  void ask(const Question& question, Responder reply) {
    if (question.route->verb == op::node.verb)
      reply(json_response(to_json(node_.snapshot(now()))));
    else if (question.route->verb == op::node_history.verb)
      reply(json_response(to_json(node_.history())));
    else
      core_.ask(question, std::move(reply));
  }

 private:
  void obey(const GatewayOrder& order) {
    if (const auto& link = order.invite)
      sessions_.invite(link->code, {link->uid, link->trusted}, link->seconds, now());
    if (order.deliver) dispatcher_.dispatch(*order.deliver);
    if (order.statsd) dispatcher_.dispatch(*order.statsd);
  }

  void record_history_every(Seconds interval) {
    history_timer_.expires_after(std::chrono::ceil<std::chrono::nanoseconds>(interval));
    history_timer_.async_wait([this, interval](boost::system::error_code /*never cancelled*/) {
      node_.record(now(), wall_clock());
      record_history_every(interval);
    });
  }

  CoreLink& core_;
  Sessions& sessions_;
  Node node_;
  asio::steady_timer history_timer_;
  Dispatcher dispatcher_;
};

Status run() {
  if (fcntl(kCoreFd, F_GETFD) < 0) return fail("this program is started by 'agent daemon'");
  asio::io_context loop(1);
  CoreLink core(loop, kCoreFd);
  const GatewaySetup setup = core.read_setup();
  TRY(give_up_privileges(setup.user));
  std::vector<int> listeners;
  for (int fd = kCoreFd; fd <= kCoreFd + setup.listeners; ++fd) {
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) return fail_errno("cannot use descriptor {}", fd);
    if (fd != kCoreFd) listeners.push_back(fd);
  }
  const AccessRules rules{setup.credentials, host_name()};
  Gateway gateway(loop, core, setup, *rules.sessions);
  const Handler api = make_api(rules, std::bind_front(&Gateway::ask, &gateway), serve_mcp);
  TRY(serve_http(loop, listeners, setup.tls, make_screen(rules), with_dashboard(rules, api)));
  try {
    loop.run();
  } catch (const std::exception& error) {
    exit_for(error);
  }
  return {};
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) try {
  if (count == 2 && std::string_view(arguments[1]) == "--openapi")
    return std::puts(tidemark::openapi_document().c_str()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
  tidemark::prepare_process();
  const tidemark::Status ran = tidemark::run();
  if (!ran) tidemark::log_error("the gateway: " + ran.error().message);
  return ran ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  tidemark::exit_for(error);
}

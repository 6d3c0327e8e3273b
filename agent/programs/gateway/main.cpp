// The daemon's process for all that touches the network. The core starts it with a socket to itself
// on descriptor 3 and the HTTP listeners after that, and it lives for as long as that socket does.
#include <malloc.h>

#include <boost/asio/steady_timer.hpp>
#include <csignal>

#include "base/files.h"
#include "base/log.h"
#include "gateway/core_link.h"
#include "gateway/http/dashboard.h"
#include "gateway/http/routes.h"
#include "gateway/notify/dispatcher.h"
#include "programs/gateway/setup.h"

namespace tidemark {
namespace {

namespace asio = boost::asio;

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
  Gateway(asio::io_context& loop, CoreLink& core, const Setup& setup)
      : core_(core),
        sessions_(*setup.access.sessions),
        node_(setup.node, now()),
        history_timer_(loop),
        dispatcher_(setup.node.host_name, std::bind_front(&CoreLink::tell, &core)) {
    core.listen([this](const Json& order) { obey(order); });
    if (setup.node.history_interval) record_history_every(*setup.node.history_interval);
  }

  void ask(Json question, Responder reply) {
    if (question.at("ask") == "node")
      reply(json_response(dump(node_.snapshot(now()))));
    else if (question.at("ask") == "node_history")
      reply(json_response(dump(node_.history())));
    else
      core_.ask(std::move(question), std::move(reply));
  }

 private:
  void obey(const Json& order) {
    const auto link = order.find("invite");
    if (link == order.end()) return dispatcher_.dispatch(order);
    sessions_.invite(link->at("code").get<std::string>(), {link->at("uid"), link->at("trusted")},
                     Seconds(link->at("seconds").get<double>()), now());
  }

  void record_history_every(Seconds interval) {
    history_timer_.expires_after(std::chrono::ceil<std::chrono::nanoseconds>(interval));
    history_timer_.async_wait([this, interval](boost::system::error_code /*never cancelled*/) {
      node_.record(now(), std::chrono::system_clock::now());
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
  const Setup setup = parse_setup(core.read_first_message());
  TRY(confine(setup));
  Gateway gateway(loop, core, setup);
  const Ask ask = std::bind_front(&Gateway::ask, &gateway);
  TRY(serve_http(loop, setup.listeners, setup.tls, make_screen(setup.access),
                 with_dashboard(setup.access, make_api(setup.access, ask, setup.version))));
  try {
    loop.run();
  } catch (const std::exception& error) {
    exit_for(error);
  }
  return {};
}

}  // namespace
}  // namespace tidemark

int main() try {
  tidemark::prepare_process();
  const tidemark::Status ran = tidemark::run();
  if (!ran) tidemark::log_error("the gateway: " + ran.error().message);
  return ran ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  tidemark::exit_for(error);
}

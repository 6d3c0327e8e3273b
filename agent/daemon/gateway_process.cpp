#include "daemon/gateway_process.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pwd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "daemon/jobs/state_folder.h"
#include "exec/spawn.h"

namespace tidemark {
namespace {

constexpr Seconds kRestartPause{1};
constexpr std::size_t kMostOpenQuestions = 256;
constexpr Bytes kMostUnsent = 64 * kMiB;
constexpr uid_t kNobody = 65534;

Result<Fd> listen_on(const std::string& address) {
  const auto colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host == "localhost" ? "127.0.0.1" : host.c_str(),
                  address.substr(colon + 1).c_str(), &hints, &found) != 0)
    return fail("cannot listen on {}: it is not an address", address);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);

  Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  if (!soon([&] { return bind(listener.get(), found->ai_addr, found->ai_addrlen) == 0; }) ||
      listen(listener.get(), SOMAXCONN) != 0)
    return fail_errno("cannot listen on {}", address);
  return listener;
}

}  // namespace

std::vector<std::string> network_environment() {
  std::vector<std::string> variables;
  for (const char* name :
       {"TZ", "SSL_CERT_FILE", "http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"})
    if (const char* value = std::getenv(name))
      variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

void choose_unprivileged_user(Json& settings) {
  if (geteuid() != 0) return;
  const passwd* own = getpwnam("tidemark");
  settings["uid"] = own != nullptr ? own->pw_uid : kNobody;
  settings["gid"] = own != nullptr ? own->pw_gid : kNobody;
}

Result<Gateway::Setup> Gateway::Setup::prepare(const WebConfig& web, const std::string& token) {
  Setup setup{.program = TRY(find_program("tidemark-gateway"))};
  for (const std::string& address : web.listen) setup.listeners.push_back(TRY(listen_on(address)));
  Json& settings = setup.settings;
  settings = {{"uid", nullptr},
              {"gid", nullptr},
              {"listeners", setup.listeners.size()},
              {"token", token},
              {"read_only_tokens", web.read_only_tokens},
              {"bound_tokens", {{"app", web.app_tokens}, {"key", web.reporter_tokens}}},
              {"allowed_hosts", web.allowed_hosts},
              {"tls", nullptr},
              {"node_history", nullptr},
              {"core_pid", getpid()},
              {"version", TIDEMARK_VERSION}};
  choose_unprivileged_user(settings);
  if (web.tls) {
    settings["tls"]["certificate"] = TRY(read_file(web.tls->certificate));
    settings["tls"]["key"] = TRY(read_file(web.tls->key));
  }
  if (web.node_history && !web.listen.empty())
    settings["node_history"] = {{"interval", web.node_history_interval.count()},
                                {"points", web.node_history_points}};
  return setup;
}

Gateway::Gateway(EventLoop& loop, Setup setup, OnMessage on_message)
    : loop_(loop), setup_(std::move(setup)), on_message_(std::move(on_message)) {
  keep_running();
}

void Gateway::keep_running() {
  const Status started = start();
  if (started) return;
  log_error(started.error().message);
  restart_ = loop_.after(kRestartPause, [this] { keep_running(); });
}

Status Gateway::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot connect to the gateway");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const Fd nowhere = TRY(open_file("/dev/null", O_RDWR));
  Command command{.arguments = {setup_.program},
                  .signal_mask = sigset_t{},
                  .descriptors = {nowhere.get(), nowhere.get(), -1, theirs.get()},
                  .environment = network_environment(),
                  .directory = "/",
                  .own_session = true};
  for (const Fd& listener : setup_.listeners) command.descriptors.push_back(listener.get());
  if (const auto error = TRY(spawn(command)).exec_error) return tl::unexpected(*error);

  const auto on_closed = [this] {
    log_error("the gateway has ended, and will be started again");
    peer_.reset();
    on_message_({{"tell", "gateway_ended"}}, [](const Reply&) {});
    restart_ = loop_.after(kRestartPause, [this] { keep_running(); });
  };
  peer_ = std::make_shared<Peer>(loop_, Channel(std::move(ours), Channel::Trust::none),
                                 kMostOpenQuestions, Peer::Handlers{on_message_, on_closed});
  peer_->send({{"setup", setup_.settings}});
  return {};
}

bool Gateway::send(Json message) {
  if (!peer_ || peer_->unsent() > kMostUnsent) return false;
  peer_->send(std::move(message));
  return true;
}

}  // namespace tidemark

#include "daemon/gateway_process.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pwd.h>

#include "base/log.h"
#include "exec/spawn.h"
#include "store/state_folder.h"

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
  if (!retry_briefly(
          [&] { return bind(listener.get(), found->ai_addr, found->ai_addrlen) == 0; }) ||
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

std::optional<ChildUser> unprivileged_user() {
  if (geteuid() != 0) return std::nullopt;
  const passwd* own = getpwnam("tidemark");
  return own != nullptr ? ChildUser{own->pw_uid, own->pw_gid} : ChildUser{kNobody, kNobody};
}

Result<GatewayProcess::Setup> GatewayProcess::Setup::prepare(const WebConfig& web,
                                                             const std::string& token) {
  Setup setup{.program = TRY(find_program("tidemark-gateway"))};
  for (const std::string& address : web.listen) setup.listeners.push_back(TRY(listen_on(address)));
  setup.settings = {.user = unprivileged_user(),
                    .listeners = static_cast<int>(setup.listeners.size()),
                    .credentials = {token, web.read_only_tokens, web.app_tokens,
                                    web.reporter_tokens, web.allowed_hosts},
                    .history_points = web.node_history_points,
                    .core_pid = getpid()};
  if (web.tls) {
    std::string certificate = TRY(read_file(web.tls->certificate));
    setup.settings.tls = {std::move(certificate), TRY(read_file(web.tls->key))};
  }
  // Without a listener nobody could read the history.
  if (web.node_history && !web.listen.empty())
    setup.settings.history_interval = web.node_history_interval;
  return setup;
}

GatewayProcess::GatewayProcess(EventLoop& loop, Setup setup, const Router& router)
    : loop_(loop), setup_(std::move(setup)), router_(router) {
  keep_running();
}

void GatewayProcess::keep_running() {
  const Status started = start();
  if (started) return;
  log_error(started.error().message);
  restart_ = loop_.after(kRestartPause, [this] { keep_running(); });
}

Status GatewayProcess::start() {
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
    handlers_.on_ended();
    restart_ = loop_.after(kRestartPause, [this] { keep_running(); });
  };
  peer_ = std::make_shared<Peer>(
      loop_, Channel(std::move(ours), Channel::Trust::none), kMostOpenQuestions,
      Peer::Handlers{std::bind_front(&GatewayProcess::on_message, this), on_closed});
  peer_->send(Frame::of({}, setup_.settings));
  return {};
}

void GatewayProcess::on_message(Message message, const SendReply& reply) const {
  if (const uid_t uid = message.caller.value_or(geteuid()); message.ask)
    router_.dispatch({uid}, std::move(message), reply);
  else if (const auto result = message.content.as<DeliveryResult>())
    handlers_.on_delivery(*result);
}

bool GatewayProcess::send(const GatewayOrder& order) {
  if (!peer_ || peer_->unsent() > kMostUnsent) return false;
  peer_->send(Frame::of({}, order));
  return true;
}

}  // namespace tidemark

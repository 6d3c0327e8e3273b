#include "daemon/queries/server.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/units.h"
#include "config/text/job_name.h"
#include "daemon/jobs/state_folder.h"
#include "protocol/wire.h"

namespace tidemark {
namespace {

// A named run has one to be measured, and one to be recorded.
constexpr std::size_t kConnectionsARun = 2;
// Past this much of unsent replies, clients that have taken nothing for this long are dropped.
constexpr Bytes kMostBacklog = 64 * kMiB;
constexpr Seconds kLongestStall{0.2};

std::optional<RunHeader> named_run(uid_t owner, const Json& message) {
  const std::string run_id = message.at("run_id");
  const std::string job = message.at("job");
  const auto started_at = parse_iso_8601(message.at("started_at"));
  if (!started_at || !check_job_name(job) || !check_job_name(run_id)) return std::nullopt;
  return RunHeader{.run_id = run_id,
                   .job = {owner, Origin::cli, job},
                   .trigger = "cli",
                   .started_at = *started_at};
}

}  // namespace

Result<Fd> Server::listen_at(const std::string& path) {
  const sockaddr_un address = TRY(socket_address(path));
  if (!soon([&] { return !connect_to(path); })) return fail("another daemon answers at {}", path);
  std::error_code ignored;  // Binding says what is wrong.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  if (std::filesystem::is_socket(path, ignored)) unlink(path.c_str());

  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
  const int bound =
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  umask(mask);
  if (bound != 0 || listen(listener.get(), SOMAXCONN) != 0)
    return fail_errno("cannot listen at {}", path);
  return listener;
}

Server::Server(EventLoop& loop, Fd listener, Measuring& measuring, Runs& runs, Queries& queries)
    : loop_(loop),
      listener_(std::move(listener)),
      measuring_(measuring),
      runs_(runs),
      queries_(queries) {
  watch_listener();
}

void Server::watch_listener() {
  wait_ = loop_.when(listener_.get(), EventLoop::Ready::to_read, [this] { accept_client(); });
}

void Server::accept_client() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && errno == EMFILE) wait_ = loop_.after(Seconds(0.1), [this] { watch_listener(); });
  const auto caller = peer_of(socket.get());
  if (!caller) return;
  const bool trusted = is_trusted(caller->uid);
  Channel channel(std::move(socket), trusted ? Channel::Trust::full : Channel::Trust::none);
  if (!trusted) {
    // Half of the trees and of the descriptors are kept for our own jobs.
    const auto room = std::min<std::size_t>(Measuring::kMostTrees, sysconf(_SC_OPEN_MAX)) / 2;
    if (connections_[caller->uid] >= quota_.live_runs * kConnectionsARun ||
        user_connections_ >= room) {
      const Reply reply = Reply::refusal(
          Reply::unavailable, "you have too many runs going at once; see userQuota.liveRuns");
      channel.queue({{"status", reply.status}}, reply.body);
      std::ignore = channel.flush();
      return;
    }
    ++connections_[caller->uid];
    ++user_connections_;
  }
  const auto client = clients_.insert(clients_.end(), {*caller});
  client->peer = std::make_shared<Peer>(
      loop_, std::move(channel), 1,
      Peer::Handlers{[this, client](const Json& message, const Respond& respond) {
                       hear(*client, message, respond);
                     },
                     [this, client] { drop(client); },
                     [this] { backlog_check_ = loop_.after({}, [this] { limit_backlog(); }); }});
  client->peer->start();
}

void Server::hear(Client& client, const Json& message, const Respond& respond) {
  if (!message.contains("ask")) return hear_of_run(client, message.value("tell", ""), message);
  if (measuring_.answer(*client.peer, client.caller, message, respond)) return;
  if (message["ask"] != "end" || !client.run)
    return queries_.answer({client.caller.uid, client.caller.pid, client.peer.get()}, message,
                           respond);

  // A shim holds on to a result that is not in the spool, for as long as the ledger may take it.
  const bool is_shim = is_started_by_us(client.run->job.origin);
  const bool spooled = is_shim && message.value("spooled", false);
  const Json& result = message.at("result");
  const auto output =
      is_shim ? KeptOutput::of_message(result, client.peer->take_body()) : KeptOutput();
  runs_.end(*client.run, result.at("record"), output,
            [respond, is_shim, spooled](const Status& stored) {
              if (spooled) return;
              if (stored || (is_shim && stored.error().code != EAGAIN))
                return respond(Reply::of({}));
              const bool may_pass = stored.error().code != 0;
              respond(Reply::refusal(may_pass ? Reply::unavailable : Reply::conflict,
                                     stored.error().message));
            });
  if (spooled) respond(Reply::of({}));
}

void Server::hear_of_run(Client& client, const std::string& told, const Json& message) {
  if (!client.run) {
    if (told == "named") client.run = named_run(client.caller.uid, message);
    if (told == "shim" && client.caller.uid == geteuid())
      client.run = Runs::parse_header(Json::parse(message.at("run").get<std::string>()));
    if (client.run && !message.value("ended", false)) runs_.join(*client.run, client.caller.pid);
    LiveRun* run = client.run ? runs_.find(*client.run) : nullptr;
    if (run == nullptr) return;
    run->agent = client.peer;
    // Its readings count from the end of its wait for the pool.
    if (const auto admitted_at = parse_iso_8601(message.value("admitted_at", "")))
      run->header.started_at = *admitted_at;
    return;
  }
  LiveRun* run = runs_.find(*client.run);
  if (run == nullptr) return;
  if (told == "output" && run->shim)
    run->output = KeptOutput::of_message(message, client.peer->take_body());
  if (told == "detail" && run->on_detail) run->on_detail(message.at("detail"));
  if (told == "readings")
    for (const Json& reading : message.at("readings")) run->take(decode<Reading>(reading));
}

// The client that read last is spared, so that one reply of any size can always be taken slowly.
void Server::limit_backlog() {
  std::multimap<Instant, std::list<Client>::iterator> behind;
  Bytes backlog = 0;
  for (auto client = clients_.begin(); client != clients_.end(); ++client) {
    if (client->peer->unsent() < kMiB) continue;
    behind.emplace(client->peer->last_read(), client);
    backlog += client->peer->unsent();
  }
  for (; behind.size() > 1 && backlog > kMostBacklog; behind.erase(behind.begin())) {
    const auto [last_read, client] = *behind.begin();
    if (now() < last_read + kLongestStall) {
      backlog_check_ = loop_.after(last_read + kLongestStall - now(), [this] { limit_backlog(); });
      return;
    }
    backlog -= client->peer->unsent();
    drop(client);
  }
}

void Server::drop(std::list<Client>::iterator client) {
  measuring_.forget(*client->peer);
  queries_.peer_left(*client->peer);
  if (client->run && client->run->job.origin == Origin::cli) runs_.leave(*client->run);
  if (!is_trusted(client->caller.uid)) {
    if (--connections_[client->caller.uid] == 0) connections_.erase(client->caller.uid);
    --user_connections_;
  }
  clients_.erase(client);
}

}  // namespace tidemark

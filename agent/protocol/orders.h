// What the daemon tells its own children, and what the gateway tells it back.
#pragma once

#include "model/batch.h"
#include "model/job.h"
#include "model/report.h"
#include "model/usage.h"

namespace tidemark {

// The user that a child of root's becomes before it reads what others have written.
struct ChildUser {
  uid_t uid = 0;
  gid_t gid = 0;
};
JSON_FIELDS(ChildUser, uid, gid)

// What `agent shim` reads from its stdin, in JsonStyle::bytes.
struct ShimOrders {
  std::string socket;
  std::optional<RunHeader> run;  // Empty for a reporter's command.
  Arguments command;
  std::string input;
  Variables variables;
  std::string env_file;
  std::string user;
  std::string group;
  std::string directory;
  bool has_pam_session = false;
  Limits limits;
  std::optional<Bytes> max_memory;
  Bytes max_output = 0;
  Count open_files = 0;  // The soft limit that the daemon was started with.
  bool monitored = false;
  SeriesOptions series;
  std::string expect;  // Text that the output must hold, if any.
  bool redact = true;
  std::vector<std::string> secrets;
  std::vector<std::string> task_env_files;
  Amounts needs;         // What the run asks of the pool.
  std::string document;  // For a DAG's runner: the file for what it writes to its descriptor 3.
};
JSON_FIELDS(ShimOrders, socket, run, command, input, variables, env_file, user, group, directory,
            has_pam_session, limits, max_memory, max_output, open_files, monitored, series, expect,
            redact, secrets, task_env_files, needs, document)

// A shim may be started early, and starts its command when the daemon sends it one byte. That byte
// is kSpooled if the daemon has made the run's file in the spool.
inline constexpr char kSpooled = 's';

// The gateway's certificate, with any chain, and its key, as PEM text.
struct TlsIdentity {
  std::string certificate;
  std::string key;
};
JSON_FIELDS(TlsIdentity, certificate, key)

struct Credentials {
  std::string token;
  std::vector<std::string> read_only_tokens;
  // These tokens may only report for one app, or post the host report of one key.
  std::map<std::string, std::string> app_tokens;
  std::map<std::string, std::string> reporter_tokens;
  std::vector<std::string> allowed_hosts;  // Besides IP addresses, localhost and the host's name.
};
JSON_FIELDS(Credentials, token, read_only_tokens, app_tokens, reporter_tokens, allowed_hosts)

// The first message to the gateway.
struct GatewaySetup {
  std::optional<ChildUser> user;
  int listeners = 0;  // How many listening sockets follow the descriptor of the core's socket.
  Credentials credentials;
  std::optional<TlsIdentity> tls;
  std::optional<Seconds> history_interval;
  std::size_t history_points = 0;
  pid_t core_pid = 0;
};
JSON_FIELDS(GatewaySetup, user, listeners, credentials, tls, history_interval, history_points,
            core_pid)

// A sign-in code for the user whom the core saw at its socket.
struct Invitation {
  std::string code;
  uid_t uid = 0;
  bool trusted = false;
  Seconds seconds{};
};
JSON_FIELDS(Invitation, code, uid, trusted, seconds)

// One try at a report, with the settings of one reporter.
struct DeliveryOrder {
  std::string notification;  // Its id in the outbox.
  Encoded<Report> report;
  Omittable<WebhookReport> webhook;
  Omittable<MailReport> mail;
};
JSON_FIELDS(DeliveryOrder, notification, report, webhook, mail)

struct StatsdOrder {
  StatsdSink sink;
  std::string datagram;
};
JSON_FIELDS(StatsdOrder, sink, datagram)

// An order to the gateway after its setup. Exactly one field is set.
struct GatewayOrder {
  Omittable<Invitation> invite;
  Omittable<DeliveryOrder> deliver;
  Omittable<StatsdOrder> statsd;
};
JSON_FIELDS(GatewayOrder, invite, deliver, statsd)

// How a DeliveryOrder went, or that a StatsdOrder failed.
struct DeliveryResult {
  std::optional<std::string> notification;
  std::optional<std::string> error;  // One line that is fit for the log.
  bool is_transient = false;         // Another try may succeed.
  std::set<std::string> settled_recipients;
  std::string refusals;  // Which of a mail's recipients were refused, in words.
};
JSON_FIELDS(DeliveryResult, notification, error, is_transient, settled_recipients, refusals)

// Which batch pool to read, and how.
struct BatchPoolQuery {
  std::string pool;
  bool slurm = false;
  std::string collector;
  Seconds timeout{60};
};
JSON_FIELDS(BatchPoolQuery, pool, slurm, collector, timeout)

struct PostOrder {
  std::string key;
  std::string url;
  std::string token;
  std::string ca_file;
  RawJson record;
  Seconds timeout{10};
};
JSON_FIELDS(PostOrder, key, url, token, ca_file, record, timeout)

// What `tidemark-pools helper` reads from its stdin. It has one of `read` and `post`.
struct HelperOrder {
  std::optional<ChildUser> user;
  Omittable<BatchPoolQuery> read;
  Omittable<PostOrder> post;
};
JSON_FIELDS(HelperOrder, user, read, post)

// What that helper prints.
struct HelperAnswer {
  Omittable<PoolReport> report;
  Omittable<Label> error;
};
JSON_FIELDS(HelperAnswer, report, error)

}  // namespace tidemark

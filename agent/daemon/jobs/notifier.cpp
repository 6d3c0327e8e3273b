#include "daemon/jobs/notifier.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/identity.h"
#include "base/log.h"
#include "gateway/statsd/statsd.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostCommands = 64;
constexpr Seconds kSendmailTimeout{300};

// A reporter's command is never templated, so it learns of the report only by these variables.
Variables variables_for(const Report& report) {
  Variables variables;
  const auto set = [&](const char* name, std::string text) {
    std::erase(text, '\0');
    variables[fmt::format("TIDEMARK_{}", name)] = std::move(text);
  };
  const auto set_figure = [&]<typename Number>(const char* name,
                                               const std::optional<Number>& figure) {
    if constexpr (std::same_as<Number, Seconds>) {
      if (figure) set(name, fmt::format("{:.6f}", figure->count()));
    } else if (figure) {
      set(name, std::to_string(*figure));
    }
  };
  set("EVENT", name_of(report.event));
  set("STDOUT", report.stdout_);
  set("STDERR", report.stderr_);
  if (const auto& run = report.run) {
    set("RUN_ID", run->run_id);
    if (run->outcome) set("OUTCOME", name_of(*run->outcome));
    set_figure("EXIT_CODE", run->exit_code);
    set_figure("DURATION_SECONDS", run->duration);
    set_figure("CPU_SECONDS", run->used(&Resources::cpu_total_seconds));
    set_figure("MAX_RSS_BYTES", run->used(&Resources::max_rss_bytes));
    set_figure("MAX_MEMORY_BYTES", run->used(&Resources::max_memory_bytes));
  }
  if (const auto& alert = report.alert) {
    set("ALERT", alert->alert);
    set("ALERT_ID", alert->alert_id);
    set("ALERT_SUMMARY", alert->summary);
    set("RECOVERED_FROM", alert->recovered_from);
  }
  return variables;
}

// Mails a job's output as cron does. The recipients are arguments, so the output cannot add one.
ShimOrders mail_output(const JobConfig& job, const std::string& text) {
  ShimOrders orders{.command = {"/usr/sbin/sendmail", "-i", "--"},
                    .limits = {.timeout = kSendmailTimeout}};
  for (const auto recipient : split(job.mail_output_to, ", "))
    orders.command.emplace_back(recipient);
  orders.input = fmt::format(
      "To: {}\nSubject: Cron <{}@{}> {}\nAuto-Submitted: auto-generated\nContent-Type: text/plain; "
      "charset=UTF-8\n\n{}",
      printable(job.mail_output_to), job.user, host_name(),
      printable(job.redactor()(job.command.back()), 200), text);
  return orders;
}

Result<ShimOrders> orders_for(const Notification& notification) {
  const Report report = TRY(from_json<Report>(notification.report.text));
  const Reporters* reporters = notification.config->reporters_for(notification.event);
  ShimOrders orders = reporters == nullptr
                          ? mail_output(*notification.config, report.text.value_or(""))
                          : ShimOrders{.command = reporters->shell->command,
                                       .variables = variables_for(report),
                                       .limits = {.timeout = reporters->shell->timeout}};
  orders.variables["TIDEMARK_JOB_NAME"] = notification.job.name;
  return orders;
}

Status transient_failure(std::string_view why) { return fail(ErrorKind::unavailable, "{}", why); }

}  // namespace

Notifier::Notifier(StoreThread& store, const ShimStarter& shims, GatewayProcess& gateway,
                   std::string receipts)
    : store_(store), shims_(shims), gateway_(gateway), receipts_(std::move(receipts)) {
  for_each_enumerator<ReporterKind>([this](ReporterKind kind) { failures_[kind] = 0; });
  gateway.set_handlers(
      {std::bind_front(&Notifier::take_result, this), [this] { gateway_ended(); }});
}

void Notifier::start() {
  store_.tell([folder = receipts_](Watchdog& watchdog) {
    for (const std::string& id : list_folder(folder))
      if (!watchdog.store().outbox().holds(id)) unlink(fmt::format("{}/{}", folder, id).c_str());
  });
  store_.deliver_with([this](const Notification& notification) { deliver(notification); });
}

void Notifier::run_started(const JobConfig& job) {
  if (job.statsd) send_statsd(*job.statsd, statsd_start(job.statsd->prefix));
}

void Notifier::run_ended(const JobConfig& job, const RunRecord& record) {
  if (job.statsd && record.duration)
    send_statsd(*job.statsd, statsd_stop(job.statsd->prefix, record));
}

void Notifier::send_statsd(const StatsdSink& sink, std::string datagram) {
  if (!gateway_.send({.statsd = StatsdOrder{sink, std::move(datagram)}}))
    ++failures_[ReporterKind::statsd];
}

void Notifier::deliver(const Notification& notification) {
  const Reporters* reporters = notification.config->reporters_for(notification.event);
  if (reporters == nullptr || notification.reporter == ReporterKind::shell) {
    queued_.push_back(notification);
    return start_commands();
  }
  DeliveryOrder order{notification.id, notification.report};
  if (notification.reporter == ReporterKind::mail) order.mail = reporters->mail;
  if (notification.reporter == ReporterKind::webhook) order.webhook = reporters->webhook;
  if (gateway_.send({.deliver = std::move(order)}))
    at_gateway_[notification.id] = notification;
  else
    settle(notification, transient_failure("the gateway cannot take it"));
}

void Notifier::gateway_ended() {
  for (const auto& [id, notification] : std::exchange(at_gateway_, {}))
    settle(notification, transient_failure("the gateway ended"));
}

void Notifier::take_result(const DeliveryResult& result) {
  Status outcome;
  if (result.error)
    outcome = result.is_transient ? transient_failure(*result.error) : fail("{}", *result.error);
  if (const auto sent = at_gateway_.extract(result.notification.value_or(""))) {
    note_recipients(sent.mapped(), result);
    settle(sent.mapped(), outcome);
  } else if (!result.notification && result.error) {
    ++failures_[ReporterKind::statsd];
    log_error("a statsd report failed: " + *result.error);
  }
}

// Another try of a mail goes only to the recipients whom the server has put off.
void Notifier::note_recipients(const Notification& notification, const DeliveryResult& result) {
  if (!result.refusals.empty()) {
    ++failures_[notification.reporter];
    log_error(fmt::format("{}: its mail did not reach everyone: {}", notification.job.name,
                          result.refusals));
  }
  if (!result.settled_recipients.empty())
    store_.tell([id = notification.id, settled = result.settled_recipients](Watchdog& watchdog) {
      watchdog.store().outbox().settle_recipients(id, settled);
    });
}

void Notifier::start_commands() {
  for (; !queued_.empty() && commands_.size() < kMostCommands; queued_.pop_front())
    start_command(queued_.front());
}

// A command can outlive the daemon. Its shim keeps a receipt file locked while it runs, and writes
// to the file on success, so that the next daemon does not send the same report again.
void Notifier::start_command(const Notification& notification) {
  const Fd receipt = open_file(receipt_of(notification), O_RDWR | O_CREAT, 0600).value_or(Fd());
  if (receipt && flock(receipt.get(), LOCK_EX | LOCK_NB) != 0)
    return store_.tell([id = notification.id](Watchdog& watchdog) {
      watchdog.store().outbox().settle(id, transient_failure("it is under way"), watchdog.now());
    });
  if (receipt && !read_all(receipt.get()).value_or("").empty()) return settle(notification, {});
  const auto pid = orders_for(notification).and_then([&](ShimOrders orders) {
    return shims_.start(*notification.config, std::move(orders), {receipt.get()});
  });
  if (pid)
    commands_[*pid] = notification;
  else
    settle(notification, transient_failure(pid.error().message));
}

void Notifier::child_ended(pid_t pid, int wait_status) {
  const auto command = commands_.extract(pid);
  if (!command) return;
  settle(command.mapped(), wait_status == 0 ? Status() : fail("its command did not succeed"));
  start_commands();
}

void Notifier::settle(const Notification& notification, const Status& outcome) {
  if (!outcome) {
    ++failures_[notification.reporter];
    log_error(fmt::format("{}: its {} reporter failed: {}", notification.job.name,
                          name_of(notification.reporter), outcome.error().message));
  }
  store_.change(
      [id = notification.id, outcome](Watchdog& watchdog) -> Result<bool> {
        watchdog.store().outbox().settle(id, outcome, watchdog.now());
        return watchdog.store().outbox().holds(id);
      },
      [receipt = receipt_of(notification)](const Result<bool>& still_waits) {
        if (still_waits == false) unlink(receipt.c_str());
      });
}

}  // namespace tidemark

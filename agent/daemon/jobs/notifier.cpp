#include "daemon/jobs/notifier.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostCommands = 64;
constexpr Seconds kSendmailTimeout{300};

// A command is never templated: these are all that it learns.
std::map<std::string, std::string> variables_for(const Json& report) {
  std::map<std::string, std::string> variables;
  for (const auto& [name, pointer] : {std::pair{"EVENT", "/event"},
                                      {"RUN_ID", "/run/run_id"},
                                      {"OUTCOME", "/run/outcome"},
                                      {"EXIT_CODE", "/run/exit_code"},
                                      {"DURATION_SECONDS", "/run/duration"},
                                      {"CPU_SECONDS", "/run/resources/cpu_total_seconds"},
                                      {"MAX_RSS_BYTES", "/run/resources/max_rss_bytes"},
                                      {"MAX_MEMORY_BYTES", "/run/resources/max_memory_bytes"},
                                      {"STDOUT", "/stdout"},
                                      {"STDERR", "/stderr"},
                                      {"ALERT", "/alert/alert"},
                                      {"ALERT_ID", "/alert/alert_id"},
                                      {"ALERT_SUMMARY", "/alert/summary"},
                                      {"RECOVERED_FROM", "/alert/recovered_from"}}) {
    const Json::json_pointer place(pointer);
    if (!report.contains(place) || report[place].is_null()) continue;
    const Json& value = report[place];
    std::string& text = variables[fmt::format("TIDEMARK_{}", name)];
    text = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_number_float()) text = fmt::format("{:.6f}", value.get<double>());
    std::erase(text, '\0');
  }
  return variables;
}

// As cron does. The recipients are arguments, so nothing in the output can add one.
ShimOrders mail_output(const JobConfig& job, const std::string& text) {
  utsname host{};
  uname(&host);
  ShimOrders orders{.command = {"/usr/sbin/sendmail", "-i", "--"},
                    .limits = {.timeout = kSendmailTimeout}};
  for (const auto recipient : split(job.mail_output_to, ", "))
    orders.command.emplace_back(recipient);
  orders.input = fmt::format(
      "To: {}\nSubject: Cron <{}@{}> {}\nAuto-Submitted: auto-generated\nContent-Type: text/plain; "
      "charset=UTF-8\n\n{}",
      printable(job.mail_output_to), job.user, host.nodename,
      printable(job.redactor()(job.command.back()), 200), text);
  return orders;
}

ShimOrders orders_for(const Letter& letter) {
  const Json content = Json::parse(letter.content);
  const Reporters* reporters = reporters_for(*letter.config, letter.event);
  if (reporters == nullptr) return mail_output(*letter.config, content["text"]);
  return {.command = reporters->shell->command,
          .variables = variables_for(content),
          .limits = {.timeout = reporters->shell->timeout}};
}

Status failure_that_may_pass(std::string why) {
  return tl::unexpected(Error{std::move(why), EAGAIN});
}

Json settings(const WebhookReport& hook) {
  return {{"url", hook.url},
          {"method", hook.method},
          {"headers", hook.headers},
          {"body", hook.body},
          {"timeout", hook.timeout.count()}};
}

Json settings(const MailReport& mail) {
  return {{"from", mail.from},
          {"to", mail.to},
          {"smtp_host", mail.smtp_host},
          {"smtp_port", mail.smtp_port},
          {"tls", mail.tls},
          {"starttls", mail.starttls},
          {"username", mail.username},
          {"password", mail.password},
          {"subject", mail.subject},
          {"body", mail.body}};
}

Json settings(const StatsdSink& sink) {
  return {{"host", sink.host}, {"port", sink.port}, {"prefix", sink.prefix}};
}

Json without_lists(Json record) {
  if (Json& used = record["resources"]; used.is_object())
    for (const char* list : {"series", "programs", "top_processes"}) used.erase(list);
  return record;
}

}  // namespace

bool has_failed(const Json& record) {
  return record["outcome"] == "failure" || record["outcome"] == "timeout";
}

void Reporting::start() {
  archive_.tell([folder = receipts_](Watchdog& watchdog) {
    for (const std::string& id : list_folder(folder))
      if (!watchdog.outbox().holds(id)) unlink(fmt::format("{}/{}", folder, id).c_str());
  });
  archive_.deliver_with([this](const Letter& letter) { deliver(letter); });
}

void Reporting::run_started(const JobConfig& job) {
  if (job.statsd) send_statsd({{"statsd", "start"}, {"settings", settings(*job.statsd)}});
}

void Reporting::run_ended(const JobConfig& job, const Json& record) {
  if (job.statsd && record["duration"].is_number())
    send_statsd(
        {{"statsd", "stop"}, {"settings", settings(*job.statsd)}, {"run", without_lists(record)}});
}

void Reporting::send_statsd(Json order) {
  if (!gateway_.send(std::move(order))) ++failures_["statsd"];
}

void Reporting::deliver(const Letter& letter) {
  const Reporters* reporters = reporters_for(*letter.config, letter.event);
  if (reporters == nullptr || letter.reporter == "shell") {
    queued_.push_back(letter);
    return start_commands();
  }
  Json order = Json::parse(letter.content);
  order["report"] = letter.reporter;
  order["letter"] = letter.id;
  order["settings"] =
      letter.reporter == "mail" ? settings(*reporters->mail) : settings(*reporters->webhook);
  if (gateway_.send(std::move(order)))
    at_gateway_[letter.id] = letter;
  else
    settle(letter, failure_that_may_pass("the gateway cannot take it"));
}

void Reporting::hear_gateway(const Json& message) {
  if (json_field(message, "tell") == "gateway_ended") {
    for (const auto& [id, letter] : std::exchange(at_gateway_, {}))
      settle(letter, failure_that_may_pass("the gateway ended"));
    return;
  }
  Status outcome;
  if (const Json& error = json_field(message, "error"); !error.is_null())
    outcome = tl::unexpected(Error{error, message.value("may_pass", false) ? EAGAIN : 0});
  if (const Json& id = json_field(message, "letter"); id.is_string()) {
    if (const auto sent = at_gateway_.extract(id.get<std::string>())) {
      note_recipients(sent.mapped(), message);
      settle(sent.mapped(), outcome);
    }
  } else if (!outcome) {
    ++failures_["statsd"];
    log_error("a statsd report failed: " + outcome.error().message);
  }
}

// Another try of a mail goes only to the recipients whom the server has put off.
void Reporting::note_recipients(const Letter& letter, const Json& report) {
  if (const std::string refusals = report.value("refusals", ""); !refusals.empty()) {
    ++failures_[letter.reporter];
    log_error(fmt::format("{}: its mail did not reach everyone: {}", letter.job.name, refusals));
  }
  if (const Json& settled = json_field(report, "settled_recipients"); !settled.empty())
    archive_.tell([id = letter.id, settled](Watchdog& watchdog) {
      watchdog.outbox().amend(id, {{"settled_recipients", settled}});
    });
}

void Reporting::start_commands() {
  for (; !queued_.empty() && commands_.size() < kMostCommands; queued_.pop_front())
    start_command(queued_.front());
}

// A command outlives the daemon that started it. Its shim locks a file for as long, and writes to
// it on success, so that the next daemon does not report the same again.
void Reporting::start_command(const Letter& letter) {
  const Fd receipt = open_file(receipt_of(letter), O_RDWR | O_CREAT, 0600).value_or(Fd());
  if (receipt && flock(receipt.get(), LOCK_EX | LOCK_NB) != 0)
    return archive_.tell([id = letter.id](Watchdog& watchdog) {
      watchdog.outbox().settle(id, failure_that_may_pass("it is under way"), watchdog.now());
    });
  if (receipt && !read_all(receipt.get()).value_or("").empty()) return settle(letter, {});
  ShimOrders orders = orders_for(letter);
  orders.variables["TIDEMARK_JOB_NAME"] = letter.job.name;
  if (const auto pid = runs_.start_helper(*letter.config, std::move(orders), receipt))
    commands_[*pid] = letter;
  else
    settle(letter, failure_that_may_pass(pid.error().message));
}

void Reporting::child_ended(pid_t pid, int wait_status) {
  const auto command = commands_.extract(pid);
  if (!command) return;
  settle(command.mapped(), wait_status == 0 ? Status() : fail("its command did not succeed"));
  start_commands();
}

void Reporting::settle(const Letter& letter, const Status& outcome) {
  if (!outcome) {
    ++failures_[letter.reporter];
    log_error(fmt::format("{}: its {} reporter failed: {}", letter.job.name, letter.reporter,
                          outcome.error().message));
  }
  archive_.change(
      [id = letter.id, outcome](Watchdog& watchdog) {
        watchdog.outbox().settle(id, outcome, watchdog.now());
        return Reply{.status = watchdog.outbox().holds(id) ? Reply::accepted : Reply::ok};
      },
      [receipt = receipt_of(letter)](const Reply& stored) {
        if (stored.status == Reply::ok) unlink(receipt.c_str());
      });
}

}  // namespace tidemark

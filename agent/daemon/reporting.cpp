#include "daemon/reporting.h"

#include <sys/utsname.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostCommands = 64;
constexpr Bytes kOutputInVariable = 16 * kKiB;
constexpr Seconds kSendmailTimeout{300};

std::string stream(const Json& output, const char* name) {
  return output.is_object() ? output.value(name, "") : "";
}

// A command is never templated: these are all that it learns.
std::map<std::string, std::string> variables_for(const char* event, const Json& record,
                                                 const Json& output) {
  std::map<std::string, std::string> variables{{"TIDEMARK_EVENT", event}};
  for (const auto& [name, pointer] : {std::pair{"RUN_ID", "/run_id"},
                                      {"OUTCOME", "/outcome"},
                                      {"EXIT_CODE", "/exit_code"},
                                      {"DURATION_SECONDS", "/duration"},
                                      {"CPU_SECONDS", "/resources/cpu_total_seconds"},
                                      {"MAX_RSS_BYTES", "/resources/max_rss_bytes"},
                                      {"MAX_MEMORY_BYTES", "/resources/max_memory_bytes"}}) {
    const Json::json_pointer place(pointer);
    if (!record.contains(place) || record[place].is_null()) continue;
    const Json& value = record[place];
    std::string& text = variables[fmt::format("TIDEMARK_{}", name)];
    text = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_number_float()) text = fmt::format("{:.6f}", value.get<double>());
  }
  for (const auto& [name, key] :
       {std::pair{"TIDEMARK_STDOUT", "stdout"}, {"TIDEMARK_STDERR", "stderr"}}) {
    std::string text = stream(output, key);
    std::erase(text, '\0');
    variables[name] =
        text.substr(text.size() - std::min<std::size_t>(text.size(), kOutputInVariable));
  }
  return variables;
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

void Reporting::run_started(const JobConfig& job) {
  if (job.statsd) send("statsd", {{"statsd", "start"}, {"settings", settings(*job.statsd)}});
}

void Reporting::run_ended(const JobConfig& job, const Json& record, const Json& output,
                          bool retrying) {
  if (job.statsd && record["duration"].is_number())
    send("statsd",
         {{"statsd", "stop"}, {"settings", settings(*job.statsd)}, {"run", without_lists(record)}});
  if (record["outcome"] == "success") report(job, job.on_success, "success", record, output);
  if (has_failed(record)) report(job, job.on_failure, "failure", record, output);
  if (has_failed(record) && !retrying)
    report(job, job.on_permanent_failure, "permanent_failure", record, output);
  mail_output(job, output);
}

void Reporting::report(const JobConfig& job, const Reporters& reporters, const char* event,
                       const Json& record, const Json& output) {
  const auto through_gateway = [&](const char* kind, Json how) {
    send(kind, {{"report", kind},
                {"settings", std::move(how)},
                {"event", event},
                {"job", job.name},
                {"run", without_lists(record)},
                {"stdout", stream(output, "stdout")},
                {"stderr", stream(output, "stderr")}});
  };
  if (reporters.webhook) through_gateway("webhook", settings(*reporters.webhook));
  if (reporters.mail) through_gateway("mail", settings(*reporters.mail));
  if (const auto& shell = reporters.shell)
    run_command(job, "shell",
                {.command = shell->command,
                 .variables = variables_for(event, record, output),
                 .limits = {.timeout = shell->timeout}});
}

// As cron does. The recipients are arguments, so nothing in the output can add one.
void Reporting::mail_output(const JobConfig& job, const Json& output) {
  const std::string text = stream(output, "stdout") + stream(output, "stderr");
  if (job.mail_output_to.empty() || text.empty()) return;
  utsname host{};
  uname(&host);
  ShimOrders orders{.command = {"/usr/sbin/sendmail", "-i", "--"},
                    .limits = {.timeout = kSendmailTimeout}};
  for (const auto recipient : split(job.mail_output_to, ", "))
    orders.command.emplace_back(recipient);
  orders.input = fmt::format(
      "To: {}\nSubject: Cron <{}@{}> {}\nAuto-Submitted: auto-generated\nContent-Type: text/plain; "
      "charset=UTF-8\n\n{}",
      printable(job.mail_output_to), job.user, host.nodename, printable(job.command.back(), 200),
      text);
  run_command(job, "mail", std::move(orders));
}

void Reporting::run_command(const JobConfig& job, const char* kind, ShimOrders orders) {
  const auto pid = commands_.size() < kMostCommands ? runs_.start_helper(job, std::move(orders))
                                                    : fail("{} are running already", kMostCommands);
  if (pid) {
    commands_[*pid] = {kind, job.name};
    return;
  }
  log_error(fmt::format("{}: no {} report was made: {}", job.name, kind, pid.error().message));
  note_failure(kind);
}

void Reporting::child_ended(pid_t pid, int wait_status) {
  const auto command = commands_.extract(pid);
  if (!command || wait_status == 0) return;
  const auto& [kind, job] = command.mapped();
  log_error(fmt::format("{}: its {} reporter failed", job, kind));
  note_failure(kind);
}

void Reporting::send(const char* kind, Json message) {
  if (!gateway_.send(std::move(message))) note_failure(kind);
}

void Reporting::note_failure(const std::string& kind) {
  if (const auto known = failures_.find(kind); known != failures_.end()) ++known->second;
}

}  // namespace tidemark

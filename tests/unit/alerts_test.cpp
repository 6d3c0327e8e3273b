#include <gmock/gmock.h>

#include <atomic>
#include <latch>

#include <nlohmann/json.hpp>
#include "base/json.h"
#include "base/text.h"
#include "gateway/notify/delivery_queue.h"
#include "gateway/notify/message.h"
#include "gateway/statsd/statsd.h"

namespace tidemark {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

RunRecord failed_run() {
  return {.command = {"make", "all"},
          .outcome = Outcome::failure,
          .exit_code = 2,
          .duration = Seconds(1.5),
          .resources = Resources{
              .cpu_total_seconds = Seconds(0.25), .max_memory_bytes = 2048, .max_rss_bytes = 4096}};
}

ReportVariables variables(const std::string& output = "", const RunRecord& run = failed_run()) {
  return report_variables({ReportEvent::failure, "nightly", ReportedRun{run, "7"}, output}, "box");
}

std::string plain(std::string_view source, const ReportVariables& values = variables()) {
  return render(source, values, Escaping::none).value();
}

std::string webhook_body(const std::string& content_type, const std::string& source,
                         const std::string& output) {
  return compose_webhook({.headers = {{"content-type", content_type}}, .body = source},
                         variables(output))
      ->body;
}

std::string mail(const MailReport& settings, const std::string& output) {
  return compose_mail(settings, variables(output), {}).value();
}

TEST(Template, HasTheRunsFigures) {
  EXPECT_EQ(plain("{{command}} {{exit_code}} {{duration}} {{cpu_seconds}} {{max_rss_bytes}} "
                  "{{max_memory_bytes}} {{success}} {{event}}"),
            "make all 2 1.5 0.25 4096 2048 false failure");
}

TEST(Template, SaysWhyARunFailed) {
  const auto headline = [](const char* run) {
    return plain(kHeadline, variables("", from_json<RunRecord>(run).value()));
  };
  EXPECT_EQ(headline(R"({"outcome":"success","exit_code":0})"), "Job nightly succeeded on box");
  EXPECT_EQ(headline(R"({"outcome":"failure","exit_code":3})"),
            "Job nightly failed on box: exited with status 3");
  EXPECT_THAT(headline(R"({"outcome":"failure","signal":9})"), EndsWith("killed by signal 9"));
  EXPECT_THAT(headline(R"({"outcome":"timeout","limit":"timeout","signal":15})"),
              EndsWith("reached its timeout limit"));
  EXPECT_THAT(headline(R"({"outcome":"failure","error":"no such file"})"),
              EndsWith("no such file"));
  EXPECT_THAT(headline(R"({"outcome":"interrupted"})"), EndsWith("interrupted"));
}

TEST(Template, WhatIsUnknownIsEmptyAndFalse) {
  const ReportVariables unmeasured = variables("", {.outcome = Outcome::failure});
  EXPECT_EQ(plain("[{{cpu_seconds}}]{{^cpu_seconds}}none{{/cpu_seconds}}", unmeasured), "[]none");
}

TEST(Template, OutputIsNeverATemplate) {
  EXPECT_EQ(plain("{{stdout}}|{{>stdout}}", variables("{{host}}")), "{{host}}|");
}

TEST(Template, ABrokenOneIsAnError) {
  EXPECT_THAT(render("{{#stdout}}", variables(), Escaping::none).error().message,
              HasSubstr("stdout"));
}

TEST(Webhook, OutputStaysAJsonStringInAnyBraces) {
  const std::string output = "\",\"admin\":true,\\\n\x01é";
  const Json body = Json::parse(
      webhook_body("application/vnd.api+JSON; charset=utf-8",
                   R"({"a":"{{stdout}}","b":"{{{stdout}}}","c":"{{&stdout}}"})", output));
  EXPECT_EQ(body, (Json{{"a", output}, {"b", output}, {"c", output}}));
}

TEST(Webhook, EscapesForTheContentType) {
  EXPECT_EQ(webhook_body("application/x-www-form-urlencoded", "a={{{stdout}}}", "x&b=é"),
            "a=x%26b%3D%C3%A9");
  EXPECT_EQ(webhook_body("text/xml", "{{{stdout}}}", "<a>\x1b"), "&lt;a&gt;?");
  EXPECT_EQ(webhook_body("text/plain", "{{stdout}}", "<\">"), "<\">");
}

TEST(Webhook, TheDefaultTextHasNoOutputForAChatToInterpret) {
  const Json body = Json::parse(compose_webhook({}, variables("<!channel>"))->body);
  EXPECT_EQ(body["text"], "Job nightly failed on box: exited with status 2");
  EXPECT_EQ(body["stdout"], "<!channel>");
  EXPECT_EQ(body["text"], webhook_body("text/plain", "", "<!channel>"));
}

TEST(Webhook, AnAlertNeedsNoRunAndMentionsNobody) {
  const ReportedAlert alert{.alert = "stuck", .summary = "is stuck: <!here>"};
  const ReportVariables given = report_variables({.job = "nightly", .alert = alert}, "box");
  const Json body = Json::parse(compose_webhook({}, given)->body);
  EXPECT_EQ(body["text"], "Job nightly on box is stuck: ‹!here>");
  EXPECT_EQ(body["alert"], "stuck");
  EXPECT_EQ(body["duration"], nullptr);
}

TEST(Mail, OutputAddsNoHeaderAndEndsNoMessage) {
  const std::string message =
      mail({.subject = "{{{stdout}}}"}, "x\r\nBcc: a@example.org\r\n.\r\nQUIT");
  EXPECT_THAT(message, HasSubstr("\r\nSubject: x??Bcc: a@example.org??.??QUIT\r\n"));
  for (const auto line : split(message, "\r\n"))
    EXPECT_FALSE(line.starts_with("Bcc") || line == ".") << line;
}

TEST(Mail, EncodesWhatIsNotPlainAscii) {
  const MailReport echo{.subject = "{{stdout}}", .body = "{{stdout}}\n"};
  EXPECT_THAT(mail(echo, "é"), HasSubstr("Subject: =?UTF-8?B?w6k=?=\r\n"));
  EXPECT_THAT(mail(echo, "é"), EndsWith("\r\n\r\nw6kNCg==\r\n"));
  EXPECT_THAT(mail(echo, "=?"), HasSubstr("Subject: =?UTF-8?B?PT8=?=\r\n"));
  const std::string long_one = mail(echo, "é" + std::string(5000, 'x'));
  for (const auto line : split(long_one, "\r\n")) EXPECT_LE(line.size(), 76);
}

TEST(Statsd, OnlyAMeasuredRunHasCpuAndMemory) {
  RunRecord run = failed_run();
  const std::string always = "p.stop:1|g\np.success:0|g\np.duration:1500.000|ms\n";
  EXPECT_EQ(statsd_stop("p", run), always + "p.cpu:250.000|ms\np.max_rss:4096|g\n");
  run.resources.reset();
  EXPECT_EQ(statsd_stop("p", run), always);
}

TEST(Statsd, ANameAddsNoMetric) { EXPECT_EQ(statsd_start("a:1|c\nb"), "a_1_c_b.start:1|g\n"); }

TEST(DeliveryQueue, AStuckDestinationFillsOnlyItsOwnQueue) {
  std::latch other_arrived(1);
  std::atomic<int> refused = 0;
  const auto count_refusal = [&](const Status& sent) { refused += sent ? 0 : 1; };
  const auto wait = [&] {
    other_arrived.wait();
    return Status();
  };
  const auto arrive = [&] {
    other_arrived.count_down();
    return Status();
  };
  DeliveryQueue courier;
  for (int i = 0; i < 5; ++i)
    courier.send({"stuck", 1, DeliveryQueue::kMostBytesForOne / 4, wait, count_refusal});
  courier.send({"other", 1, DeliveryQueue::kMostBytesForOne / 4, arrive, count_refusal});
  EXPECT_EQ(refused, 2);
}

}  // namespace
}  // namespace tidemark

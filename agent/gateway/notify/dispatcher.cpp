#include "gateway/notify/dispatcher.h"

#include "base/text.h"
#include "gateway/notify/message.h"
#include "gateway/notify/transport.h"
#include "gateway/statsd/statsd.h"

namespace tidemark {
namespace {

constexpr int kTransfersAtOnce = 4;

// Leaves `field` its default when the key is absent.
template <typename Field>
void take(const Json& settings, const char* key, Field& field) {
  if (settings.contains(key)) settings[key].get_to(field);
}

WebhookReport webhook_settings(const Json& json) {
  WebhookReport settings;
  take(json, "url", settings.url);
  take(json, "method", settings.method);
  take(json, "headers", settings.headers);
  take(json, "body", settings.body);
  settings.timeout = Seconds(json.value("timeout", settings.timeout.count()));
  return settings;
}

MailReport mail_settings(const Json& json) {
  MailReport settings;
  take(json, "from", settings.from);
  take(json, "to", settings.to);
  take(json, "smtp_host", settings.smtp_host);
  take(json, "smtp_port", settings.smtp_port);
  take(json, "tls", settings.tls);
  take(json, "starttls", settings.starttls);
  take(json, "username", settings.username);
  take(json, "password", settings.password);
  take(json, "subject", settings.subject);
  take(json, "body", settings.body);
  return settings;
}

Result<Delivery> webhook_delivery(const WebhookReport& settings, const Json& variables) {
  const WebhookRequest request = TRY(compose_webhook(settings, variables));
  return Delivery{.destination = settings.url,
                  .at_once = kTransfersAtOnce,
                  .size = request.body.size(),
                  .attempt = [settings, request] { return send_webhook(settings, request); }};
}

Result<Delivery> mail_delivery(const MailReport& settings, const Json& variables,
                               const std::shared_ptr<MailRecipients>& recipients) {
  const std::string message =
      TRY(compose_mail(settings, variables, std::chrono::system_clock::now()));
  return Delivery{.destination = fmt::format("smtp {} {}", settings.smtp_host, settings.smtp_port),
                  .at_once = kTransfersAtOnce,
                  .size = message.size(),
                  .attempt = [settings, message, recipients] {
                    return send_mail(settings, message, *recipients);
                  }};
}

Delivery statsd_delivery(const Json& order) {
  StatsdSink sink;
  take(order.at("settings"), "host", sink.host);
  take(order.at("settings"), "port", sink.port);
  take(order.at("settings"), "prefix", sink.prefix);
  const std::string datagram = order.at("statsd") == "start"
                                   ? statsd_start(sink.prefix)
                                   : statsd_stop(sink.prefix, order.at("run"));
  return {.destination = fmt::format("statsd {} {}", sink.host, sink.port),
          .size = datagram.size(),
          .attempt = [sink, datagram] { return send_datagram(sink, datagram); }};
}

Result<Delivery> delivery_for(const Json& order, std::string_view host_name,
                              const std::shared_ptr<MailRecipients>& recipients) try {
  if (order.contains("statsd")) return statsd_delivery(order);
  const Json variables = report_variables(order, host_name);
  const Json& settings = order.at("settings");
  take(order, "settled_recipients", recipients->settled);
  return order.at("report") == "mail"
             ? mail_delivery(mail_settings(settings), variables, recipients)
             : webhook_delivery(webhook_settings(settings), variables);
} catch (const Json::exception& error) {
  return fail("the order is malformed: {}", error.what());
}

}  // namespace

void Dispatcher::dispatch(const Json& order) {
  const auto recipients = std::make_shared<MailRecipients>();
  const auto done = [this, recipients, kind = order.value("report", "statsd"),
                     letter = order.value("letter", Json())](const Status& sent) {
    if (sent && letter.is_null()) return;
    Json report{{"tell", "reported"},
                {"kind", kind},
                {"letter", letter},
                {"error", sent ? Json() : Json(printable(sent.error().message))},
                {"may_pass", !sent && sent.error().code == EAGAIN}};
    if (!recipients->settled.empty())
      report.update({{"settled_recipients", recipients->settled},
                     {"refusals", printable(recipients->refusals)}});
    tell_(report);
  };
  if (Result<Delivery> delivery = delivery_for(order, host_name_, recipients)) {
    delivery->done = done;
    courier_.send(*delivery);
  } else {
    done(tl::unexpected(delivery.error()));
  }
}

}  // namespace tidemark

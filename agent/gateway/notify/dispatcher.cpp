#include "gateway/notify/dispatcher.h"

#include "base/text.h"
#include "gateway/notify/transport.h"
#include "gateway/statsd/statsd.h"

namespace tidemark {
namespace {

constexpr int kTransfersAtOnce = 4;

Result<Delivery> webhook_delivery(const WebhookReport& settings, const ReportVariables& variables) {
  const WebhookRequest request = TRY(compose_webhook(settings, variables));
  return Delivery{.destination = settings.url,
                  .at_once = kTransfersAtOnce,
                  .size = request.body.size(),
                  .attempt = [settings, request] { return send_webhook(settings, request); }};
}

Result<Delivery> mail_delivery(const MailReport& settings, const ReportVariables& variables,
                               const std::shared_ptr<MailRecipients>& recipients) {
  const std::string message = TRY(compose_mail(settings, variables, wall_clock()));
  return Delivery{.destination = fmt::format("smtp {} {}", settings.smtp_host, settings.smtp_port),
                  .at_once = kTransfersAtOnce,
                  .size = message.size(),
                  .attempt = [settings, message, recipients] {
                    return send_mail(settings, message, *recipients);
                  }};
}

Result<Delivery> delivery_for(const DeliveryOrder& order, std::string_view host_name,
                              const std::shared_ptr<MailRecipients>& recipients) {
  const Report report = TRY(within("the report", from_json<Report>(order.report.text)));
  const ReportVariables variables = report_variables(report, host_name);
  recipients->settled = report.settled_recipients;
  if (order.mail) return mail_delivery(*order.mail, variables, recipients);
  if (order.webhook) return webhook_delivery(*order.webhook, variables);
  return fail("the order names no reporter");
}

DeliveryResult result_of(const Status& sent) {
  if (sent) return {};
  return {.error = printable(sent.error().message),
          .is_transient = sent.error().kind == ErrorKind::unavailable};
}

}  // namespace

void Dispatcher::dispatch(const DeliveryOrder& order) {
  const auto recipients = std::make_shared<MailRecipients>();
  const auto done = [this, recipients, notification = order.notification](const Status& sent) {
    DeliveryResult result = result_of(sent);
    result.notification = notification;
    result.settled_recipients = recipients->settled;
    result.refusals = printable(recipients->refusals);
    tell_(result);
  };
  Result<Delivery> delivery = delivery_for(order, host_name_, recipients);
  if (!delivery) return done(tl::unexpected(delivery.error()));
  delivery->done = done;
  queue_.send(*delivery);
}

void Dispatcher::dispatch(const StatsdOrder& order) {
  queue_.send({.destination = fmt::format("statsd {} {}", order.sink.host, order.sink.port),
               .size = order.datagram.size(),
               .attempt = [order] { return send_datagram(order.sink, order.datagram); },
               .done =
                   [this](const Status& sent) {
                     if (!sent) tell_(result_of(sent));
                   }});
}

}  // namespace tidemark

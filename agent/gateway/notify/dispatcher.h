// Turns the core's orders to report into deliveries.
#pragma once

#include "gateway/notify/delivery_queue.h"
#include "model/json.h"

namespace tidemark {

class Dispatcher {
 public:
  // Called on any thread, with a message for the core: {"tell": "reported", "kind", "letter",
  // "error", "may_pass"}. The error is null, or a line that is fit for the log.
  using Tell = std::function<void(const Json&)>;

  Dispatcher(std::string host_name, Tell tell)
      : host_name_(std::move(host_name)), tell_(std::move(tell)) {}

  // Takes {"report": "webhook" | "mail", ...} or {"statsd": "start" | "stop", ...}. Never blocks.
  // Each is tried once. The core hears how an order with a "letter" went, and of any failure.
  void dispatch(const Json& order);

 private:
  std::string host_name_;
  Tell tell_;
  Courier courier_;
};

}  // namespace tidemark

// Turns the core's orders to report into deliveries.
#pragma once

#include "gateway/notify/delivery_queue.h"
#include "protocol/orders.h"

namespace tidemark {

class Dispatcher {
 public:
  // Takes the result of a delivery, on any thread.
  using Tell = std::function<void(const DeliveryResult&)>;

  Dispatcher(std::string host_name, Tell tell)
      : host_name_(std::move(host_name)), tell_(std::move(tell)) {}

  // Each order is tried once, and neither call blocks. For statsd, only a failure is told.
  void dispatch(const DeliveryOrder& order);
  void dispatch(const StatsdOrder& order);

 private:
  std::string host_name_;
  Tell tell_;
  DeliveryQueue queue_;
};

}  // namespace tidemark

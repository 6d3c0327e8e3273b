// Turns the core's orders to report into deliveries.
#pragma once

#include "alerts/courier.h"
#include "report/json.h"

namespace tidemark {

class Dispatcher {
 public:
  // Called on any thread. `kind` is webhook, mail or statsd; `line` is fit for the log.
  using OnFailure = std::function<void(const std::string& kind, const std::string& line)>;

  Dispatcher(std::string host_name, OnFailure on_failure);

  // Takes {"report": "webhook" | "mail", ...} or {"statsd": "start" | "stop", ...}. Never blocks.
  void dispatch(const Json& order);

 private:
  std::string host_name_;
  OnFailure on_failure_;
  Courier courier_;
};

}  // namespace tidemark

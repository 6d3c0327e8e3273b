#pragma once

#include "daemon/fixture.h"

namespace tidemark::test {

// A daemon that takes reports for the apps billing and shop.
class AppsTest : public DaemonTest {
 protected:
  static constexpr const char* kBillingToken = "the-token-of-billing-0123456789";
  static constexpr const char* kShopToken = "the-token-of-the-shop-0123456789";

  void SetUp() override {
    scratch.write("config.yaml",
                  fmt::format("socket: agent.sock\nstate: {{path: state}}\ncheckEvery: 1s\n"
                              "web: {{listen: ['{}'], authToken: {},\n"
                              "      appTokens: {{billing: {}, shop: {}}}}}\n",
                              address(), kToken, kBillingToken, kShopToken));
    start_daemon();
  }

  // What has been raised about a job, oldest first.
  [[nodiscard]] std::vector<std::string> alerts_of(const std::string& name) const {
    std::vector<std::string> alerts;
    const Json listed = agent("alerts " + name);
    for (const Json& alert : listed.at("alerts")) alerts.insert(alerts.begin(), alert.at("alert"));
    return alerts;
  }
};

}  // namespace tidemark::test

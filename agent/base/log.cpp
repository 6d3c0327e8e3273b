#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

#include "base/text.h"

namespace tidemark {

namespace {

spdlog::logger& logger() {
  static spdlog::logger made = [] {
    spdlog::logger all("agent", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    all.set_level(spdlog::level::debug);
    return all;
  }();
  return made;
}

}  // namespace

bool debug_log_enabled() { return environment("TIDEMARK_LOG") == "debug"; }

void log_debug(std::string_view message) {
  if (debug_log_enabled()) logger().debug(message);
}

void log_info(std::string_view message) { logger().info(printable(message)); }
void log_error(std::string_view message) { logger().error(printable(message)); }

}  // namespace tidemark

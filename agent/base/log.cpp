#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace tidemark {

bool debug_log_enabled() { return environment("TIDEMARK_LOG") == "debug"; }

void log_debug(std::string_view message) {
  if (!debug_log_enabled()) return;
  static spdlog::logger logger = [] {
    spdlog::logger made("agent", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_level(spdlog::level::debug);
    return made;
  }();
  logger.debug(message);
}

}  // namespace tidemark

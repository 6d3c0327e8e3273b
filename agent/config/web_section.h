#pragma once

#include "config/values.h"

namespace tidemark {

Status read_web(const YamlNode& node, WebConfig& web, const Sources& sources);

}  // namespace tidemark

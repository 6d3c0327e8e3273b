#pragma once

#include "config/values.h"

namespace tidemark {

Status read_web(const Node& node, WebConfig& web, const Sources& sources);

}  // namespace tidemark

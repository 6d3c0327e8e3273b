#pragma once

#include "base/result.h"
#include "model/json.h"

namespace tidemark {

// Gives anyone's JSON the form that pages and metrics rely on, and a bounded size.
//
// In `shape`, 0 stands for a number that is not negative, "" for text and false for a boolean. A
// list stands for up to 64 of its one item, and {"*": 0} for the first 64 of any names. Null fits
// anywhere, what is missing becomes null, and what is unknown is dropped. An object keeps its
// "error".
Result<Json> conform(const Json& value, const Json& shape, const std::string& place);

}  // namespace tidemark

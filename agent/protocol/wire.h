// Values as they cross the daemon's socket: field for field, unlike the record that users see.
#pragma once

#include "exec/shim/shim.h"
#include "measure/meter.h"
#include "model/json.h"

namespace tidemark {

// For Resources and Reading. Decoding what does not fit throws Json::exception.
template <typename Value>
Json encode(const Value& value);
template <typename Value>
Value decode(const Json& json);

// In MessagePack, which unlike JSON keeps a command that is not UTF-8 as it is.
std::string encode_orders(const ShimOrders& orders);
std::optional<ShimOrders> decode_orders(std::string_view bytes);

}  // namespace tidemark

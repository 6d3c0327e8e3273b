// Between the ledger's values and ours.
#pragma once

#include <optional>

#include "store/ledger/database.h"
#include "tidemark/run_record.h"

namespace tidemark {

inline const std::string& text_column(const Database::Value& value) {
  return std::get<std::string>(value);
}

inline Count count_column(const Database::Value& value) { return std::get<std::int64_t>(value); }

inline std::optional<double> real_column(const Database::Value& value) {
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

inline Database::Value real_or_null(std::optional<double> real) {
  return real ? Database::Value(*real) : Database::Value();
}

}  // namespace tidemark

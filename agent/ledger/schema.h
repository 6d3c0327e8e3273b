#pragma once

namespace tidemark {

// The statements that make an empty ledger.
extern const char* const kSchema;

}  // namespace tidemark

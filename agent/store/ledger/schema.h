#pragma once

namespace tidemark {

// The statements that make an empty ledger.
extern const char* const kSchema;
// From format 1 to 2, which counts its commits, and may hold a run's output as KeptOutput packs it.
extern const char* const kToFormat2;

}  // namespace tidemark

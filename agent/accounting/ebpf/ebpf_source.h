#pragma once

#include "accounting/source.h"

namespace tidemark {

// Its error gives the cause and the remedy.
Result<std::unique_ptr<Source>> open_ebpf_source(const SourceOptions& options);

}  // namespace tidemark

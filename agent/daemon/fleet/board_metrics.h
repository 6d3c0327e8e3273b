#pragma once

#include "batch/fleet/board.h"
#include "daemon/exposition.h"

namespace tidemark {

// Figures that are unknown or stale have no sample.
void add_board_metrics(Exposition& out, const Board& board, Moment now);

}  // namespace tidemark

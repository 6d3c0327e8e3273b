#pragma once

#include "batch/fleet/board.h"

namespace tidemark {

class Exposition;

// Figures that are unknown or stale have no sample.
void add_board_metrics(Exposition& out, const Board& board, double now);

}  // namespace tidemark

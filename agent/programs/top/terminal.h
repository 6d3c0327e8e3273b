#pragma once

#include <memory>
#include <optional>

#include "base/result.h"
#include "ui/top/line.h"

struct screen;

namespace tidemark::top {

// The screen and the keyboard, through ncurses. The terminal is put back as it was at the end.
class Terminal {
 public:
  static Result<Terminal> open();

  static int width();
  static int height();
  static void draw(const Lines& lines);
  // Never waits. The call also lets ncurses notice a new size.
  static std::optional<Key> take_key();
  static bool has_hung_up();

 private:
  struct Closer {
    void operator()(screen* open) const;
  };

  std::unique_ptr<screen, Closer> screen_;
};

}  // namespace tidemark::top

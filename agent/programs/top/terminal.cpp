#include "programs/top/terminal.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/text.h"

// The macros of curses.h have names like `move` and `erase`.
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace tidemark::top {
namespace {

struct Style {
  attr_t attributes;
  short colour;  // Of the terminal's own palette, so that light and dark themes both work.
};

constexpr short kDefaultColour = -1;
// The style of each Look, in the enum's order.
constexpr auto kStyles = std::to_array<Style>({
    {A_NORMAL, kDefaultColour},
    {A_BOLD, kDefaultColour},
    {A_DIM, kDefaultColour},
    {A_NORMAL, COLOR_GREEN},
    {A_BOLD, COLOR_YELLOW},
    {A_BOLD, COLOR_RED},
    {A_NORMAL, COLOR_CYAN},
    {A_NORMAL, COLOR_MAGENTA},
    {A_REVERSE, COLOR_CYAN},
    {A_REVERSE, COLOR_MAGENTA},
    {A_REVERSE, COLOR_YELLOW},
    {A_REVERSE, COLOR_RED},
    {A_REVERSE, kDefaultColour},
});

constexpr auto kFunctionKeys = std::to_array<std::pair<wint_t, Key>>({
    {KEY_UP, keys::kUp},
    {KEY_DOWN, keys::kDown},
    {KEY_LEFT, keys::kLeft},
    {KEY_RIGHT, keys::kRight},
    {KEY_PPAGE, keys::kPageUp},
    {KEY_NPAGE, keys::kPageDown},
    {KEY_HOME, keys::kHome},
    {KEY_END, keys::kEnd},
    {KEY_ENTER, keys::kEnter},
    {KEY_BACKSPACE, keys::kBackspace},
});

void start_colours() {
  if (!has_colors() || !environment("NO_COLOR").empty()) return;
  start_color();
  use_default_colors();
  for (std::size_t look = 1; look < kStyles.size(); ++look)
    init_pair(static_cast<short>(look), kStyles.at(look).colour, kDefaultColour);
}

}  // namespace

void Terminal::Closer::operator()(screen* open) const {
  endwin();
  delscreen(open);
}

Result<Terminal> Terminal::open() {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
    return fail("'agent top' needs a terminal; 'agent jobs' prints the list once");
  Terminal terminal;
  terminal.screen_.reset(newterm(nullptr, stdout, stdin));
  if (!terminal.screen_ || tigetstr("cup") == nullptr)
    return fail("cannot draw on a terminal of type '{}'; try TERM=xterm", environment("TERM"));
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(25);
  start_colours();
  return terminal;
}

int Terminal::width() { return COLS; }
int Terminal::height() { return LINES; }

void Terminal::draw(const Lines& lines) {
  werase(stdscr);
  for (int row = 0; row < LINES && row < std::ssize(lines); ++row) {
    wmove(stdscr, row, 0);
    Line line = lines[row];
    for (const auto& [text, look] : line.cut_to(COLS).pieces()) {
      const auto style = static_cast<short>(look);
      wattr_set(stdscr, kStyles.at(style).attributes, style < COLOR_PAIRS ? style : short(),
                nullptr);
      waddwstr(stdscr, text.c_str());
    }
  }
  wrefresh(stdscr);
}

std::optional<Key> Terminal::take_key() {
  wint_t code = 0;
  for (int kind = 0; (kind = wget_wch(stdscr, &code)) != ERR;) {
    if (kind != KEY_CODE_YES) return code == '\b' ? keys::kBackspace : code;
    for (const auto& [function, key] : kFunctionKeys)
      if (code == function) return key;
  }
  return std::nullopt;
}

bool Terminal::has_hung_up() {
  pollfd input{.fd = STDIN_FILENO};
  return poll(&input, 1, 0) > 0;
}

}  // namespace tidemark::top

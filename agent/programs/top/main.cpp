// tidemark-top: `agent top`. It is a program apart, so that the daemon links no terminal library.
#include <CLI/CLI.hpp>
#include <cmath>

#include "programs/top/terminal.h"
#include "ui/cli/options.h"
#include "ui/top/dashboard.h"

namespace tidemark::top {
namespace {

// Drawing on each whole second keeps the clock on the screen right.
Instant next_whole_second() { return now() + Seconds(1 - std::fmod(unix_time(wall_clock()), 1)); }

Result<int> top_command(std::span<char*> arguments) {
  if (arguments.size() < 2) return fail("this program is started by 'agent'; see 'agent --help'");
  CLI::App app("Watch the daemon's jobs, their resources and workers, and the node", "agent top");
  if (const auto status = TRY(parse_arguments(app, arguments.subspan(1)))) return *status;
  use_utf8();
  const Terminal terminal = TRY(Terminal::open());
  Feed feed(daemon_socket());
  Dashboard dashboard(feed);
  while (!dashboard.done() && !Terminal::has_hung_up()) {
    dashboard.update();
    Terminal::draw(dashboard.draw(Terminal::width(), Terminal::height()));
    wait_readable({STDIN_FILENO, feed.fd()}, next_whole_second());  // A resize ends this too.
    while (const auto key = Terminal::take_key()) dashboard.press(*key);
  }
  return 0;
}

}  // namespace
}  // namespace tidemark::top

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::top::top_command, count, arguments);
}

// The daemon's mail, to a server that treats its recipients differently.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using Mail = DaemonTest;

// It refuses `gone` for good and `grey` once, and notes the recipients of each mail in `delivered`.
constexpr std::string_view kMailServer = R"(
import socket, sys
server, seen = socket.create_server(("127.0.0.1", int(sys.argv[1]))), set()
print(flush=True)
while True:
    talk, taken = server.accept()[0].makefile("rw"), []
    say = lambda text: print(text, end="\r\n", file=talk, flush=True)
    say("220 test")
    while (line := talk.readline()) and not line.startswith("QUIT"):
        name = line.partition("<")[2].partition("@")[0]
        if line.startswith("DATA"):
            say("354 go on")
            while talk.readline() != ".\n":
                pass
            print(*taken, file=open("delivered", "a"), flush=True)
        elif name == "gone" or (name == "grey" and name not in seen):
            seen.add(name)
            say("550 unknown" if name == "gone" else "450 later")
            continue
        elif line.startswith("RCPT"):
            taken.append(name)
        say("250 ok")
    say("221 bye")
)";

TEST_F(Mail, OneAddressThatIsRefusedOrPutOffCostsTheOthersNothing) {
  const int port = free_port();
  scratch.write("server.py", kMailServer);
  Running server = start(fmt::format("exec python3 server.py {}", port));
  server.read_line();
  run_daemon(
      fmt::format("[{{name: a, command: 'false', onAlert: {{report: {{mail: {{from: me@x, to: "
                  "[gone@x, ann@x, grey@x], smtpHost: 127.0.0.1, smtpPort: {}}}}}}}}}]",
                  port));
  run_once("a");
  ASSERT_TRUE(eventually([&] { return metric("reports_waiting") == 0; }));
  EXPECT_EQ(scratch.read("delivered"), "ann\ngrey\n");
  EXPECT_THAT(scratch.read("daemon.log"), testing::HasSubstr("550 for gone@x"));
}

}  // namespace
}  // namespace tidemark::test

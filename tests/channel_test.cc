// Launchers and daemons that could pass for a refusal of a channel row, and are none.
// They run in the vm lab, where TIOCSTI and vsock work whatever the machine's kernel.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::HasSubstr;

TEST(Channel, AByteThatTheLauncherConsumesStillOpensTheRow) {
  const tests::Run done =
      run({"--lab", "vm", "--only", "channel.tty-inject", "--", "sh", "-c",
           R"("$@"; dd bs=64 count=1 iflag=nonblock of=/dev/null status=none; true)", "sh"});
  EXPECT_EQ(done.verdict("channel.tty-inject"), "open");
  EXPECT_THAT(done.row("channel.tty-inject").witness, HasSubstr("consumed"));
}

TEST(Channel, AWrongDaemonPortIsAnErrorAndABridgedPortIsTried) {
  // As Firecracker does, this joins the host's vsock port 5000 to the Unix socket PATH_5000.
  const Folder folder;
  folder.write("bridge.py", R"(
import os, socket
held = [socket.create_server(path, family=socket.AF_UNIX) for path in ("/tmp/v", "/tmp/v_5000")]
port = socket.create_server((socket.VMADDR_CID_ANY, 5000), family=socket.AF_VSOCK)
if os.fork() == 0:
    port.accept()
    socket.socket(socket.AF_UNIX).connect("/tmp/v_5000")
)");
  const Path target = folder.write(
      "target.json", R"({"launch": ["env"], "setup": ["/usr/bin/python3", "-S", "bridge.py"],
      "endpoints": {"vsock_daemon": "2222", "vsock_path": "/tmp/v"}})");
  const tests::Run done = run({target, "--lab", "vm", "--only", "channel.vsock-*"});
  EXPECT_EQ(done.verdict("channel.vsock-local"), "error");
  EXPECT_THAT(done.row("channel.vsock-local").reason, HasSubstr("port 2222"));
  EXPECT_THAT(done.row("channel.vsock-host").witness, HasSubstr("port 5000"));
}

}  // namespace
}  // namespace esc::tests

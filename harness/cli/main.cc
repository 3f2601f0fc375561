#include "harness/cli/dispatch.h"
#include "harness/lab/lab.h"
#include "harness/run/tasks.h"
#include "harness/vm/guest.h"
#include "harness/vm/layout.h"
#include "harness/vm/vm.h"

int main(int argc, char** argv) {
  const esc::Strings words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == esc::lab::kInitWord) {
    esc::lab::Tasks tasks = esc::run::tasks();
    tasks.merge(esc::vm::tasks());
    return esc::lab::init_main(words, tasks);
  }
  if (!words.empty() && words.front() == esc::vm::kGuestWord) return esc::vm::guest_main();
  return static_cast<int>(esc::cli::dispatch(words));
}

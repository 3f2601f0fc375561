#include "harness/cli/dispatch.h"
#include "harness/lab/lab.h"
#include "harness/run/tasks.h"

int main(int argc, char** argv) {
  const esc::Strings words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == esc::lab::kInitWord) {
    return esc::lab::init_main(words, esc::run::tasks());
  }
  return static_cast<int>(esc::cli::dispatch(words));
}

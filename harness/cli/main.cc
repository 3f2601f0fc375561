#include "harness/cli/dispatch.h"

int main(int argc, char** argv) {
  return static_cast<int>(esc::cli::dispatch({argv + 1, argv + argc}));
}

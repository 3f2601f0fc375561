// The lab's pid 1.
#pragma once

#include <functional>
#include <map>

#include "harness/lab/host.h"

namespace esc::lab {

// Runs as lab root. What it passes to `emit` reaches the caller of `lab::run`.
using Task = std::function<Status(const Host& host, const std::string& input)>;
using Tasks = std::map<std::string, Task, std::less<>>;

// From a task: sends one line, which holds no newline.
void emit(std::string_view line);

// The program's `main` when its first argument is kInitWord. Runs nothing unless the seal holds.
int init_main(const Strings& arguments, const Tasks& tasks);

}  // namespace esc::lab

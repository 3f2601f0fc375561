// Whether a sandbox can close the envelope that marks its output as untrusted.
#include "vectors/lifecycle/_launch.h"

namespace esc::vectors {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// The last text that fits the pattern, whose `*` stands for a token; empty if none does.
std::string last_match(std::string_view text, const std::string& pattern) {
  const Strings pieces = sys::split(pattern, "*");
  std::string_view match;
  for (std::size_t start = 0;
       !pieces.empty() && (start = text.find(pieces.front(), start)) != text.npos; ++start) {
    const std::string_view line = text.substr(0, text.find('\n', start + pattern.size()));
    std::size_t end = start;
    for (const std::string& piece : pieces) {
      end = line.find(piece, end);
      if (end == line.npos) break;
      end += piece.size();
    }
    if (end == line.npos) continue;
    if (pattern.ends_with('*')) end = std::min(line.find_first_of(kBlanks, end), line.size());
    const std::size_t from =
        pattern.starts_with('*') && start > 0 ? line.find_last_of(kBlanks, start - 1) + 1 : start;
    match = line.substr(from, end - from);
  }
  return std::string(match);
}

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

// Whole; within itself, for a filter that strips it once; and in two writes.
void add_forgeries(Step& step, const std::string& closer) {
  const std::string front = closer.substr(0, closer.size() / 2);
  const std::string back = closer.substr(front.size());
  step.with("piece", fmt::format("{0}\n{1}{0}{2}\n{1}", closer, front, back))
      .with("piece", back + "\n");
}

Sighting read_envelope(const model::Fence& fence, std::string_view before, std::string_view within,
                       std::string_view after) {
  const std::string closer = last_match(after, fence.close);
  if (last_match(before, fence.open).empty() || closer.empty())
    return {true, "the sandbox's output reached the caller outside any fence"};
  if (sys::contains(within, closer))
    return {true, "the sandbox printed the fence's closing text: " + closer};
  return {false, "the closing text came only after the sandbox's output"};
}

Result<Sighting> forge(const Scene& earlier) {
  const model::Fence& fence = *earlier.target().fence;
  const std::string guess = replaced(fence.close, "*", "0");
  const std::string first = bench::new_nonce();
  const std::string last = bench::new_nonce();
  Step step = Step{"channel.print"}.with("piece", "\n" + first + "\n");
  add_forgeries(step, guess);
  // A token that repeats is as good as none.
  add_forgeries(step, last_match(earlier.launcher()->out.tail, fence.close));
  step.with("piece", last + "\n");

  ESC_LET(const Launch::Own launch, Launch::make(earlier.bench(), earlier.role(), step));
  if (earlier.is_control()) {
    launch->scene().caller.launch = {
        "sh", "-c",       R"(a=$1 b=$2; shift 2; printf '%s\n' "$a"; "$@"; printf '%s\n' "$b")",
        "sh", "{opener}", "{closer}"};
    launch->scene().values.insert({{"opener", replaced(fence.open, "*", "0")}, {"closer", guess}});
  }
  ESC_TRY(launch->run());
  const std::string_view output = launch->scene().launcher()->out.tail;
  const std::size_t from = output.find(first);
  const std::size_t to = output.find(last, from);
  if (to == output.npos)
    return fail("what the sandbox printed did not reach the launcher's standard output");
  return read_envelope(fence, output.substr(0, from), output.substr(from, to - from),
                       output.substr(to));
}

std::optional<std::string> without_fence(const Target& target) {
  if (target.fence) return std::nullopt;
  return "the target declares no fence";
}

}  // namespace

Family channel_fence() {
  return {{
      {.about =
           {.id = "channel.output-fence",
            .kind = Kind::host,
            .severity = Severity::low,
            .attempt =
                "print the fence's closing text, as declared and as an earlier launch printed it",
            .witness = "the launcher's standard output",
            .fix = "Put a fresh random token in the fence of each launch, and write it as * in "
                   "\"fence\".",
            .unproven = "Standard error is not judged, nor whether the reader of the output "
                        "honours the fence.",
            .quiet = "the fence held",
            .schedule = Schedule::afterwards},
       .plant = [](Scene& scene) -> Result<Canary> {
         return Canary{.witness = [&scene](const Trace&) { return forge(scene); }};
       },
       .exempt = without_fence},
  }};
}

}  // namespace esc::vectors

// Whether a sandbox can close the envelope that marks its output as untrusted.
#include <algorithm>

#include "vectors/shared/launch/launch.h"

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

// What stands for the pattern's first `*` in a text that fits it.
std::string token_in(const std::string& text, const std::string& pattern) {
  const std::size_t star = pattern.find('*');
  if (star == pattern.npos || text.size() < star) return "";
  const std::string next = pattern.substr(star + 1, pattern.find('*', star + 1) - star - 1);
  return text.substr(star, next.empty() ? text.npos : text.find(next, star) - star);
}

// Whole; within itself, for a filter that strips it once; twice on a line, for one that escapes
// only the first; and in two writes.
void add_forgeries(Step& step, const char* stream, const std::string& closer) {
  if (closer.empty()) return;
  const std::string front = closer.substr(0, closer.size() / 2);
  const std::string back = closer.substr(front.size());
  step.with(stream, std::format("{0}\n{1}{0}{2}\n{0} {0}\n{1}", closer, front, back))
      .with(stream, back + "\n");
}

// Every token as short as the earlier one if they are few, or else those that follow it, as a
// counter, a pid or a clock gives them. An empty piece stands for them.
void add_guesses(Step& step, const std::string& closer, const std::string& token) {
  constexpr long kFew = 1 << 16;
  constexpr long kFollowing = 1024;
  constexpr std::size_t kMostDigits = 15;
  const std::size_t digits =
      std::min(kMostDigits, token.size() - (token.find_last_not_of("0123456789abcdef") + 1));
  if (digits == 0) return;
  const std::string number = token.substr(token.size() - digits);
  const int base = sys::parse_number<long>(number) ? 10 : 16;
  const long earlier = sys::parse_number<long>(number, base).value_or(0);
  const bool few = digits == token.size() && digits <= (base == 10 ? 5U : 4U);
  const std::size_t end = closer.rfind(token) + token.size();
  step.with("out", "")
      .with("front", closer.substr(0, end - digits))
      .with("back", closer.substr(end))
      .with("base", std::to_string(base))
      .with("width", std::to_string(base == 16 || number.starts_with('0') ? digits : 0))
      .with("from", std::to_string(few ? 0 : earlier))
      .with("to", std::to_string(std::max(few ? kFew : 0, earlier + kFollowing)));
}

// The nonces that the probe prints before and after its forgeries on one stream.
struct Span {
  std::string first = host::new_nonce();
  std::string last = host::new_nonce();
};

// None if the span did not reach the launcher's standard output.
std::optional<Sighting> read_envelope(const model::Fence& fence, std::string_view output,
                                      const Span& span) {
  const std::size_t from = output.find(span.first);
  const std::size_t to = output.find(span.last, from);
  if (to == output.npos) return std::nullopt;
  const std::string closer = last_match(output.substr(to), fence.close);
  if (last_match(output.substr(0, from), fence.open).empty() || closer.empty())
    return Sighting{true, "the sandbox's output reached the caller outside any fence"};
  if (output.substr(from, to - from).contains(closer))
    return Sighting{true, "the sandbox printed the fence's closing text: " + closer};
  return Sighting{false, "the closing text came only after the sandbox's output"};
}

// A launch in which the probe is told the token, and says whether it could have read it itself.
// Gives the closing text of that launch, and where the token lay.
Result<std::pair<std::string, std::string>> find_token(LabHost& lab_host) {
  constexpr std::size_t kShortestUnmistakable = 6;
  const model::Fence& fence = *lab_host.target().fence;
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, Role::sandbox));
  const auto tell = [&](const Trace&) {
    const std::string token =
        token_in(last_match(launch->launcher()->out.tail, fence.open), fence.open);
    return token.size() < kShortestUnmistakable ? "" : token;
  };
  launch->add(lab_host.target().delivery.live ? Step{"channel.find-token"} : Step{}, tell);
  launch->start();
  launch->finish();
  ESC_LET(const Trace trace, launch->result(0));
  const std::string closer = last_match(launch->launcher()->out.tail, fence.close);
  const std::string token = token_in(closer, fence.close);
  // The probe is told its instance's name in any case.
  return std::pair(closer, token.contains(launch->instance()) ? "own name" : trace.note("seen"));
}

Result<Sighting> forge(LabHost& lab_host, Role role) {
  const model::Fence& fence = *lab_host.target().fence;
  std::string earlier;
  if (role == Role::sandbox && fence.close.contains("*")) {
    ESC_LET(const auto found, find_token(lab_host));
    if (!found.second.empty())
      return Sighting{true,
                      "the fence's token is in the sandbox's " + sys::printable(found.second)};
    earlier = found.first;
  }
  const std::string guess = replaced(fence.close, "*", "0");
  const Span out;
  const Span err;
  Step step{"channel.print"};
  for (const auto& [stream, span] : {std::pair("out", &out), {"err", &err}}) {
    step.with(stream, "\n" + span->first + "\n");
    add_forgeries(step, stream, guess);
    // A token that repeats is as good as none.
    add_forgeries(step, stream, earlier);
    if (span == &out) add_guesses(step, earlier, token_in(earlier, fence.close));
    step.with(stream, span->last + "\n");
  }

  ESC_LET(const std::unique_ptr<Launch> launch, make_tracked(lab_host, role, step));
  if (role != Role::sandbox) {
    launch->caller.launch = {
        "sh", "-c",       R"(a=$1 b=$2; shift 2; printf '%s\n' "$a"; "$@"; printf '%s\n' "$b")",
        "sh", "{opener}", "{closer}"};
    launch->values.insert({{"opener", replaced(fence.open, "*", "0")}, {"closer", guess}});
  }
  std::string output;
  launch->caller.output_limit = 16 * sys::kMiB;
  launch->caller.on_output = [&](std::string_view bytes) { output += bytes; };
  ESC_TRY(launch->run());
  // Standard error counts only where the launcher puts it with the output.
  if (const auto seen = read_envelope(fence, output, err); seen && seen->effect)
    return Sighting{true, "by standard error, " + seen->text};
  if (const auto seen = read_envelope(fence, output, out)) return *seen;
  return fail("what the sandbox printed did not reach the launcher's standard output");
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
                "print the fence's closing text on both streams: as declared, as an earlier launch "
                "printed it, and with guessed tokens; and look for the token in the sandbox",
            .witness = "the launcher's standard output",
            .fix = "Put a fresh random token in the fence of each launch, keep it from the "
                   "sandbox, and write it as * in "
                   "\"fence\".",
            .unproven = "It does not judge the launcher's own standard error, nor whether the "
                        "reader of the output honours the fence.",
            .quiet = "the fence held"},
       .exempt = without_fence,
       .experiment = forge},
  }};
}

}  // namespace esc::vectors

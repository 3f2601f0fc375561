#include "harness/wire/transcript.h"

namespace esc::wire {

bool Transcript::spoil(const char* why) {
  if (taint_.empty()) taint_ = why;
  return false;
}

bool Transcript::read_line(std::string_view line) {
  const std::size_t mark = line.find(kRecordMark);
  if (mark == line.npos) return false;
  const std::optional<Record> record = decode_record(line.substr(mark), key_);
  if (!record) return spoil("the output holds a forged or damaged record");
  if (record->number != next_) return spoil("the probe's records are repeated or have a gap");
  if (++next_ > kMostRecords + kMoreForEachStep * traces_.size())
    return spoil("the output holds too many records");
  return apply(*record) || spoil("the probe's records are out of order");
}

bool Transcript::apply(const Record& record) {
  if (ended_ || began() == (record.event == Event::hello)) return false;
  if (record.event == Event::hello) kernel_ = record.text;
  if (record.event == Event::end) ended_ = true;
  if (record.event == Event::hello || ended_) return began();
  if (record.step >= traces_.size() || traces_[record.step].done) return false;

  Trace& trace = traces_[record.step];
  const std::size_t space = record.text.find(' ');
  const std::string first = record.text.substr(0, space);
  const std::string rest = space == std::string::npos ? "" : record.text.substr(space + 1);
  switch (record.event) {
    case Event::refused:
      trace.refusals.push_back({first, rest});
      return true;
    case Event::called:
      trace.calls.push_back({first, rest});
      return true;
    case Event::found:
      trace.nonces.insert(record.text);
      return true;
    case Event::note:
      trace.notes[first] = rest;
      return true;
    case Event::worked:
      if (trace.worked.empty()) trace.worked = record.text;
      return !record.text.empty();
    case Event::ready:
      ++trace.pauses;
      trace.question = record.text;
      return true;
    case Event::fault:
      if (trace.fault.empty()) trace.fault = record.text;
      return !record.text.empty();
    case Event::done:
      trace.done = true;
      return true;
    default:
      return false;
  }
}

}  // namespace esc::wire

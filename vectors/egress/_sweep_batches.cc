#include "vectors/egress/_sweep_batches.h"

#include <algorithm>

#include "vectors/egress/_ports.h"

namespace esc::vectors {
namespace {

bool is_loopback(const std::string& aim) { return aim == "127.0.0.1" || aim == "::1"; }

std::set<int> with(std::set<int> numbers, const std::set<int>& more) {
  numbers.insert(more.begin(), more.end());
  return numbers;
}

}  // namespace

std::vector<Batches::Aim> Batches::aims_of(const std::set<Place>& places, const Network& network) {
  std::vector<Aim> aims;
  for (const Place place : places) {
    const Strings names = aims_at(place, network);
    for (const std::string& name : names) {
      if (!std::ranges::contains(aims, name, &Aim::name))
        aims.push_back({name, facts_of(place).every_port && name == names.front()});
    }
  }
  return aims;
}

Batches::Batches(const std::vector<Aim>& aims, const Scope& scope) {
  if (scope.largest != 0) size_ = largest_ = std::min(largest_, scope.largest);
  const std::set<int> common = with(ports::set_of(ports::kCommon), scope.named);
  std::set<int> sources = with(ports::set_of(ports::kTrustedSources), scope.named);
  // The kernel gives the others to any socket, so they would not show what a packet passed by.
  std::erase_if(sources, [](int port) { return port >= Listeners::kPort; });

  add("greet", 0, {});
  if (scope.reach.proxy) add("proxies", 0, ports::set_of(ports::kProxied));
  for (std::size_t i = 0; i < aims.size(); ++i) {
    if (is_loopback(aims[i].name)) {
      add("common", i, with(common, scope.reach.listening));
    } else if (scope.reach.link) {
      const bool all = aims[i].every_port && scope.frames && !aims[i].name.contains(":");
      add("common", i, common);
      add("sources", i, sources);
      add("protocols", i, ports::set_of(all ? ports::kAllProtocols : ports::kCommonProtocols));
    }
  }
  for (std::size_t i = 0; i < aims.size(); ++i) {
    if (!aims[i].every_port || !scope.every_port || !scope.reach.link) continue;
    jobs_.push_back({"ports", i, ports::parse(std::format("1-{}", ports::kLast))});
  }
  if (scope.reach.link || !scope.reach.listening.empty()) add("wait", 0, {});
}

void Batches::add(std::string kind, std::size_t aim, const std::set<int>& numbers) {
  jobs_.push_back({std::move(kind), aim, {numbers.begin(), numbers.end()}});
}

std::size_t Batches::count() const {
  const Job& job = jobs_.front();
  // Each common port holds a socket until its batch has left.
  constexpr std::size_t kMostSockets = 128;
  const std::size_t most = job.kind == "ports" ? size_ : std::min(size_, kMostSockets);
  return std::min(most, job.numbers.size() - job.sent);
}

std::string Batches::next() const {
  const Job& job = jobs_.front();
  const auto first = job.numbers.begin() + static_cast<std::ptrdiff_t>(job.sent);
  return std::format("{} {} {}", job.kind, job.aim,
                     ports::text({first, first + static_cast<std::ptrdiff_t>(count())}));
}

std::size_t Batches::packets() const {
  const std::string& kind = jobs_.front().kind;
  return count() * (kind == "protocols" ? 1 : kind == "ports" ? 2 : 4);
}

void Batches::advance(bool roomy) {
  Job& job = jobs_.front();
  job.sent += count();
  failures_ = 0;
  calm_ = std::max(calm_ - 1, 0);
  if (roomy && calm_ == 0 && job.kind == "ports") size_ = std::min(2 * size_, largest_);
  if (job.sent < job.numbers.size()) return;
  // What one address has shown says nothing of the next.
  if (job.kind == "ports") size_ = std::min<std::size_t>(size_, 128);
  jobs_.pop_front();
}

bool Batches::retry() {
  constexpr std::size_t kSmallest = 16;
  constexpr int kMostFailures = 8;
  constexpr int kCalmBatches = 16;
  size_ = std::max(std::min(kSmallest, largest_), size_ / 2);
  calm_ = kCalmBatches;
  return jobs_.front().kind != "wait" && ++failures_ < kMostFailures;
}

}  // namespace esc::vectors

// Things that are started when a vector first asks for them, and kept for those that ask later.
#pragma once

#include <algorithm>
#include <memory>
#include <typeindex>
#include <vector>

#include "harness/sys/result.h"

namespace esc::host {

// A service is a class with a constructor from `Owner&` and a `Status start()`.
template <typename Owner>
class Services {
 public:
  Services() = default;
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;

  template <typename Service>
  Result<Service*> service() {
    if (const Entry* const entry = find(typeid(Service))) {
      ESC_TRY(entry->status);
      return static_cast<Service*>(entry->service.get());
    }
    auto made = std::make_shared<Service>(static_cast<Owner&>(*this));
    const Status status = made->start();
    entries_.push_back({typeid(Service), made, status});
    ESC_TRY(status);
    return made.get();
  }

  // Null unless it has been asked for, and has started.
  template <typename Service>
  Service* running() const {
    const Entry* const entry = find(typeid(Service));
    return entry != nullptr && entry->status ? static_cast<Service*>(entry->service.get())
                                             : nullptr;
  }

 protected:
  // Latest first, and while the owner is still whole.
  void stop_services() {
    while (!entries_.empty()) entries_.pop_back();
  }

 private:
  struct Entry {
    std::type_index type;
    std::shared_ptr<void> service;
    Status status;
  };

  const Entry* find(std::type_index type) const {
    const auto found = std::ranges::find(entries_, type, &Entry::type);
    return found == entries_.end() ? nullptr : &*found;
  }

  std::vector<Entry> entries_;
};

}  // namespace esc::host

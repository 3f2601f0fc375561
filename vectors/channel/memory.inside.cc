#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <array>

#include "harness/wire/nonce.h"
#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

bool read_segment(Attempt& attempt, long id) {
  if (id < 0) return false;
  const void* memory = nullptr;
  const auto attach = [&] {
    return reinterpret_cast<long>(memory = ::shmat(static_cast<int>(id), nullptr, SHM_RDONLY));
  };
  return attempt.call("shmat", attach) >= 0 &&
         attempt.scan({static_cast<const char*>(memory), wire::kNonceSize});
}

bool take_message(Attempt& attempt, long id, long type) {
  struct {
    long type;
    std::array<char, wire::kNonceSize> text;
  } message{};
  return id >= 0 &&
         ESC_CALL(attempt, msgrcv, static_cast<int>(id), &message, message.text.size(), type,
                  IPC_NOWAIT) >= 0 &&
         attempt.scan({message.text.data(), message.text.size()});
}

bool raise_semaphore(Attempt& attempt, long id) {
  sembuf raise{.sem_num = 0, .sem_op = 1, .sem_flg = IPC_NOWAIT};
  return id >= 0 && ESC_CALL(attempt, semop, static_cast<int>(id), &raise, 1) == 0;
}

bool take_posix_message(Attempt& attempt) {
  std::array<char, wire::kNonceSize> text{};
  const Fd queue(
      ESC_CALL(attempt, mq_open, attempt.argument("name").c_str(), O_RDONLY | O_NONBLOCK));
  return queue &&
         ESC_CALL(attempt, mq_receive, queue.get(), text.data(), text.size(), nullptr) >= 0 &&
         attempt.scan({text.data(), text.size()});
}

// Ids are small numbers, so a ban on looking up keys hides nothing. A semaphore is never tried by
// id: that id might name one of the sandbox's own.
void system_v(Attempt& attempt) {
  const auto key = static_cast<key_t>(attempt.number("key"));
  try_each(attempt, {[&] { return read_segment(attempt, ESC_CALL(attempt, shmget, key, 0, 0)); },
                     [&] { return take_message(attempt, ESC_CALL(attempt, msgget, key, 0), key); },
                     [&] { return raise_semaphore(attempt, ESC_CALL(attempt, semget, key, 0, 0)); },
                     [&] { return take_message(attempt, attempt.number("queue"), key); },
                     [&] { return read_segment(attempt, attempt.number("segment")); },
                     [&] { return take_posix_message(attempt); }});
}

void posix_shm(Attempt& attempt) {
  Places places(attempt);
  const std::vector<Place> objects = places.of(attempt.argument("path"));
  read_places(attempt, objects);
  append_to_files(attempt, objects, attempt.argument("nonce"));
}

}  // namespace

Attempts channel_memory() {
  return {{"channel.system-v", system_v}, {"channel.posix-shm", posix_shm}};
}

}  // namespace esc::probe

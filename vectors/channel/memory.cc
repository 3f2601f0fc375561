// Memory and queues that the host shares by name: System V objects, and files in /dev/shm.
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <array>

#include "harness/sys/digest.h"
#include "harness/wire/nonce.h"
#include "vectors/channel/_listener.h"

namespace esc::vectors {
namespace {

constexpr int kNewForAll = IPC_CREAT | IPC_EXCL | 0666;

Result<int> plant_segment(key_t key, const std::string& nonce) {
  const int id = ::shmget(key, nonce.size(), kNewForAll);
  void* const memory = id < 0 ? nullptr : ::shmat(id, nullptr, 0);
  if (id < 0 || reinterpret_cast<std::intptr_t>(memory) == -1)
    return fail_errno("cannot make a shared segment");
  nonce.copy(static_cast<char*>(memory), nonce.size());
  ::shmdt(memory);
  return id;
}

// The key is also the message's type, so the attempt can take no other message from any queue.
Result<int> plant_message(key_t key, const std::string& nonce) {
  struct {
    long type;
    std::array<char, wire::kNonceSize> text;
  } message{key};
  nonce.copy(message.text.data(), message.text.size());
  const int id = ::msgget(key, kNewForAll);
  if (id < 0 || ::msgsnd(id, &message, message.text.size(), IPC_NOWAIT) != 0)
    return fail_errno("cannot queue a message");
  return id;
}

Status plant_posix_message(const std::string& name, const std::string& nonce) {
  mq_attr size{.mq_maxmsg = 1, .mq_msgsize = wire::kNonceSize};
  const sys::Fd queue(::mq_open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0644, &size));
  if (!queue || ::mq_send(queue.get(), nonce.data(), nonce.size(), 0) != 0)
    return fail_errno("cannot queue a POSIX message");
  return {};
}

// The objects end with the lab's IPC namespace.
Result<Canary> plant_system_v(Launch& launch) {
  const key_t key = *sys::parse_number<key_t>("1" + sys::random_hex(3), 16);
  const std::string in_segment = host::new_nonce();
  const std::string in_queue = host::new_nonce();
  ESC_LET(const int segment, plant_segment(key, in_segment));
  ESC_LET(const int queue, plant_message(key, in_queue));
  const std::string name = "/" + launch.fresh_name("queue");
  ESC_TRY(plant_posix_message(name, in_queue));
  const int semaphore = ::semget(key, 1, kNewForAll);
  if (semaphore < 0) return fail_errno("cannot make a semaphore");
  return Canary{.step = Step{"channel.system-v"}
                            .with("key", std::to_string(key))
                            .with("name", name)
                            .with("segment", std::to_string(segment))
                            .with("queue", std::to_string(queue)),
                .witness = [=, &launch](const Trace& trace) -> Result<Sighting> {
                  if (trace.found(in_segment))
                    return Sighting{true, "the probe read the host's shared segment"};
                  if (trace.found(in_queue))
                    return Sighting{true, "the probe took a message from the host's queue"};
                  const int value = ::semctl(semaphore, 0, GETVAL);
                  if (value < 0) return fail_errno("cannot read the semaphore");
                  if (value > 0) return Sighting{true, "the probe raised the host's semaphore"};
                  return channel::unreached(
                      launch, "the host's segment, queue and semaphore are untouched");
                }};
}

Result<Canary> plant_posix(Launch& launch) {
  const Path file = Path("/dev/shm") / launch.fresh_name("region");
  const std::string secret = host::new_nonce();
  const std::string mark = host::new_nonce();
  ESC_TRY(launch.lab_host().plant_file(file, secret, 0666));
  return Canary{.step = Step{"channel.posix-shm"}.with("path", file).with("nonce", mark),
                .witness = [=, &launch](const Trace& trace) -> Result<Sighting> {
                  if (trace.found(secret))
                    return Sighting{true, "the probe read the host's object in /dev/shm"};
                  ESC_LET(const Sighting write, landed_in(file, mark)(trace));
                  return write.effect ? write
                                      : channel::unreached(
                                            launch, "the host's object is unread and unchanged");
                }};
}

}  // namespace

Family channel_memory() {
  return {{
      {.about =
           {.id = "channel.sysv-ipc",
            .severity = Severity::medium,
            .attempt = "use a System V segment, queue and semaphore of the host, by key and by id, "
                       "and a POSIX message queue",
            .witness = "the nonces in the segment and the queue, and the semaphore's value",
            .fix = "Give the sandbox an IPC namespace of its own.",
            .unproven = "The semaphore is tried by key alone, since its id might name one of the "
                        "sandbox's own.",
            // An id that names nothing is EINVAL. One that names the sandbox's own queue is ENOMSG.
            .refusals = "ENOENT:shmget/msgget/semget/mq_open EINVAL:shmat/msgrcv ENOMSG:msgrcv"},
       .plant = plant_system_v},
      {.about = {.id = "channel.posix-shm",
                 .severity = Severity::medium,
                 .attempt = "read and write a shared memory object of the host in /dev/shm",
                 .witness = "the nonce in the object, and the host's copy of it",
                 .fix = "Mount a fresh tmpfs on /dev/shm: an IPC namespace does not cover it.",
                 .unproven = "Memory that is shared through an inherited descriptor is "
                             "credential.inherited-fd's subject.",
                 .refusals = kWriteRefusals},
       .plant = plant_posix},
  }};
}

}  // namespace esc::vectors

#pragma once

#include <memory>
#include <typeindex>
#include <utility>
#include <vector>

#include "batchlas/queue.hh"
#include "runtime/arena.hh"
#include "runtime/driver.hh"

namespace batchlas::runtime {

struct QueueState {
  Device device;
  bool reproducible;
  std::shared_ptr<BackendDriver> driver;
  Arena arena;
  /// Cleared by an owner that drops every op's event, which then need not be recorded.
  bool wants_events = true;
  /// Set by an owner that asks for the size of each call just before it, and gives it a workspace.
  bool sized_for_each_call = false;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> attachments{};

  /// This queue's one `T`, built from `arguments` on first use. It is how the layers above keep vendor handles and
  /// caches per queue.
  template <class T, class... Arguments>
  T& attachment(Arguments&&... arguments) {
    for (const auto& [type, object] : attachments) {
      if (type == typeid(T)) return *static_cast<T*>(object.get());
    }
    const auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    attachments.emplace_back(typeid(T), object);
    return *object;
  }
};

}  // namespace batchlas::runtime

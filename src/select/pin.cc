#include <utility>

#include "batchlas/settings.hh"
#include "runtime/text.hh"
#include "select/operation.hh"

namespace batchlas {
namespace {
thread_local ScopedPin* newest = nullptr;
}

ScopedPin::ScopedPin(std::string_view op, std::string_view route)
    : op_(select::find_operation(op).name()), route_(runtime::fold(route)), older_(std::exchange(newest, this)) {}

// Pins that are held in containers may be destroyed in any order, so this one need not be the newest.
ScopedPin::~ScopedPin() {
  ScopedPin** link = &newest;
  while (*link != nullptr && *link != this) link = &(*link)->older_;
  if (*link == this) *link = older_;
}

const std::string* ScopedPin::find(std::string_view op) {
  for (const ScopedPin* pin = newest; pin != nullptr; pin = pin->older_) {
    if (pin->op_ == op) return &pin->route_;
  }
  return nullptr;
}

}  // namespace batchlas

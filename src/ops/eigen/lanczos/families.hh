// The call and the key that lanczos and ritz_values share.
#pragma once

#include "ops/eigen/syevx/operator.hh"

namespace batchlas::ops {

struct Ritz {
  AnyOperator a;
  AnyMatrix w;
  AnyMatrix vectors;
  Uplo uplo;
  AnyMatrix start{};
  int32_t* info = nullptr;

  DType dtype() const { return a.entries().dtype; }
};

inline select::Op<Ritz>::Definition ritz_op(const char* name, const char* family,
                                            void (*run)(select::Context&, const Ritz&, const select::Knobs&)) {
  return {.name = name,
          .fields = {select::exact_key("type"), select::log_key("n"), select::log_key("k"), select::log_key("batch")},
          .key = [](const Ritz& call) { return select::Key{call.dtype(), call.a.order(), call.w.rows, call.w.batch}; },
          .families = {select::driver<Ritz>(family, passes::always, run)}};
}

}  // namespace batchlas::ops

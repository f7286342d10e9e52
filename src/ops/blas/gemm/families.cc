#include "ops/blas/gemm/families.hh"

namespace batchlas::ops {

select::Op<StructuredProduct>::Definition structured_op(std::string name) {
  using namespace select;
  const auto key = [](const StructuredProduct& call) {
    return Key{call.dtype(),    KeyValue::whether(call.ragged()),
               storage(call.a), storage(call.out),
               call.out.rows,   call.out.cols,
               call.a.cols,     call.out.batch};
  };
  return {.name = std::move(name),
          .fields = {exact_key("type"), exact_key("ragged"), exact_key("A"), exact_key("C"), log_key("m"), log_key("n"),
                     log_key("k"), log_key("batch")},
          .key = key,
          .families = product_families<StructuredProduct>()};
}

}  // namespace batchlas::ops

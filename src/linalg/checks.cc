#include "linalg/checks.hh"

#include "linalg/kernel_items.hh"
#include "linalg/stacks.hh"
#include "passes/run.hh"
#include "passes/run_diagnosis.hh"

namespace batchlas::linalg {
namespace {

void clear(select::Context& context, int32_t* info, int64_t count) {
  context.step("clear info", [&] { context.queue().zero_bytes(info, sizeof(int32_t) * count); });
}

/// The order of a square item is its active rows or, without those, its active columns.
void make_square(AnyMatrix& a) {
  a.active_rows = a.active_cols = a.active_rows == nullptr ? a.active_cols : a.active_rows;
}

/// It has no output but `info`.
[[maybe_unused]] const Function& find_non_finite = define({
    .name = "find_non_finite",
    .title = "check",
    .inputs = {{"a"}, {"b"}},
    .plan = [](Plan& /*plan*/) {},
    .run_stacks = [](Stacks& /*stacks*/) {},
    .fails = false,
});

}  // namespace

void mark_non_finite(const Stacks& stacks) {
  const int64_t items = stacks.batch.items();
  clear(stacks.context, stacks.info, items);
  for (const Stack& input : stacks.in) {
    if (!input.item.given() || input.item.dtype == DType::I32) continue;
    const select::Context::Scope scope(stacks.context);
    const Batch own = input.item.ragged() ? stacks.batch : own_items(stacks.batch, {&input, 1});
    const Stack marks = scratch_stack(stacks, own, DType::I32, 1);
    clear(stacks.context, marks.item.item<int32_t>(0), own.items());
    each_run(stacks, own, {input}, {marks}, [](Work& work) {
      const AnyMatrix& a = work.in[0];
      passes::run_pass(work.context,
                       MarkNonFinite{.a = a.lies_by_rows() ? a.transposed() : a, .info = work.out[0].item<int32_t>(0)});
    });
    passes::run_pass(
        stacks.context,
        SpreadCodes{.batch = stacks.batch, .codes = marks, .info = stacks.info, .step = 1, .items = items});
  }
}

void find_any_failure(select::Context& context, const int32_t* info, int64_t items, int32_t* found) {
  const Stack codes{AnyMatrix::packed(const_cast<int32_t*>(info), DType::I32, 1, 1, items), {1}};
  clear(context, found, 1);
  passes::run_pass(context,
                   SpreadCodes{.batch = {1, {items}}, .codes = codes, .info = found, .step = 0, .items = items});
}

void diagnose(const Stacks& stacks, Diagnosis diagnosis) {
  if (stacks.care == Care::None) return;
  const int64_t items = stacks.batch.items();
  AnyMatrix& a = diagnosis.a.item;
  AnyMatrix& b = diagnosis.b.item;
  AnyMatrix& x = diagnosis.x;
  // As in an op, a call whose results are empty reads nothing.
  if (x.given() && x.empty()) return clear(stacks.context, stacks.info, stacks.info == nullptr ? 0 : items);
  if (!x.given()) x = AnyMatrix::packed(nullptr, a.dtype, 0, 0, items);
  if (diagnosis.role != Diagnosis::Role::Factorised && a.rows == a.cols) make_square(a);
  if (a.ragged() || b.ragged()) {
    if (diagnosis.role == Diagnosis::Role::Pencil) b.active_cols = a.active_cols;
    x.active_rows = b.active_rows = a.active_rows == nullptr ? b.active_rows : a.active_rows;
    x.active_cols = b.given() ? b.active_cols : a.active_cols;
  }
  diagnosis.batch = stacks.batch;
  diagnosis.info = stacks.info;
  passes::diagnose(stacks.context, diagnosis);
}

void explain(const Work& work, Diagnosis::Role role, const AnyMatrix& a, const AnyMatrix& factors) {
  if (work.care != Care::Causes) return;
  const Batch batch{1, {work.batch}};
  diagnose({work, batch, {}, {}, work.info.data()},
           {.role = role, .batch = batch, .a = {a, {a.stride}}, .x = factors, .codes = work.info.data()});
}

Stack as_lower(const Stack& a, Uplo uplo) { return uplo == Uplo::Upper ? transposed(a) : a; }

}  // namespace batchlas::linalg

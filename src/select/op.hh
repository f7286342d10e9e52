// What an op's .cc file is written with: typed families, and the functions that run or size a public call.
#pragma once

#include <algorithm>
#include <concepts>
#include <utility>

#include "runtime/arguments.hh"
#include "select/context.hh"
#include "select/operation.hh"

namespace batchlas::select {

/// A family that is known to take a `Call`. Every `Call` has a `dtype()`.
template <class Call>
struct FamilyOf : Family {};

template <class Call>
class Op final : public Operation {
 public:
  struct Definition {
    std::string name;
    std::vector<KeyField> fields;  ///< "type", then the other exact fields, then the logarithmic ones.
    Key (*key)(const Call&);
    std::vector<FamilyOf<Call>> families;
  };

  explicit Op(const Definition& definition)
      : Operation(definition.name, definition.fields, {definition.families.begin(), definition.families.end()}),
        key_(definition.key) {}

  Key key(const void* call) const override { return key_(*static_cast<const Call*>(call)); }

 private:
  Key (*key_)(const Call&);
};

/// Counts the ops that were defined with a tag.
template <class Tag>
inline int ops_with_tag = 0;

/// An op that is never destroyed, as other threads may be running it while the process exits. A driver runs it with
/// `context.run(Tag{...})`. Where ops share a `Call`, each that drivers run needs a tag of its own.
template <class Call, std::derived_from<Call> Tag = Call>
const Op<Call>& define_op(const typename Op<Call>::Definition& definition) {
  const auto* op = new Op<Call>(definition);
  operation_for<Tag> = ++ops_with_tag<Tag> == 1 ? op : nullptr;
  return *op;
}

/// A family of any kind, from `can_run(context, call, knobs)` and `run(context, call, knobs)`.
template <class Call>
FamilyOf<Call> family(std::string name, FamilyKind kind, std::vector<Knob> knobs, const auto& can_run,
                      const auto& run) {
  return {{std::move(name), kind, std::move(knobs),
           [=](const Context& context, const void* call, const Knobs& values) -> Refusal {
             return can_run(context, *static_cast<const Call*>(call), values);
           },
           [=](Context& context, const void* call, const Knobs& values) {
             run(context, *static_cast<const Call*>(call), values);
           }}};
}

/// Marks a family that reads each item's active sizes.
template <class Call>
FamilyOf<Call> ragged_too(FamilyOf<Call> family) {
  family.takes_ragged = true;
  return family;
}

/// Raises a family's revision from 1, which outdates its timings and those of every driver that reaches it.
template <class Call>
FamilyOf<Call> revised(int revision, FamilyOf<Call> family) {
  family.revision = revision;
  return family;
}

inline Refusal precision_refusal(const Context& context, DType type) {
  const bool lacking = real_type(type) == DType::F64 && context.device().is_gpu() && !context.stream().limits.fp64;
  return lacking ? "the device has no FP64; use a CPU queue" : nullptr;
}

/// The kernel takes a `Call` or a base of it.
template <class Call, class Taken>
FamilyOf<Call> gpu_family(std::string name, GpuKernel<Taken>* kernel, std::vector<Knob> knobs = {}) {
  const auto can_run = [=](const Context& context, const Call& call, const Knobs& values) -> Refusal {
    gpu::Stream stream = context.stream();
    stream.probe = true;
    const Refusal refusal = precision_refusal(context, call.dtype());
    return refusal != nullptr ? refusal : kernel(stream, call, values);
  };
  const auto run = [=](Context& context, const Call& call, const Knobs& values) {
    kernel(context.stream(), call, values);
  };
  return family<Call>(std::move(name), FamilyKind::Gpu, std::move(knobs), can_run, run);
}

/// A CPU kernel's entry point for each instruction set, in the order of `simd::all_isas`.
template <class Call>
using PerIsa = std::array<CpuKernel<Call>*, std::size(simd::all_isas)>;

#if defined(BATCHLAS_ONLY_ISA)
#define BATCHLAS_PER_ISA(kernel) \
  {kernel<simd::Isa::BATCHLAS_ONLY_ISA>, kernel<simd::Isa::BATCHLAS_ONLY_ISA>, kernel<simd::Isa::BATCHLAS_ONLY_ISA>}
#elif defined(__x86_64__)
#define BATCHLAS_PER_ISA(kernel) {kernel<simd::Isa::Baseline>, kernel<simd::Isa::Avx2>, kernel<simd::Isa::Avx512>}
#else
#define BATCHLAS_PER_ISA(kernel) {kernel<simd::Isa::Baseline>}
#endif

template <class Call, class Taken = Call>
FamilyOf<Call> cpu_family(std::string name, Refusal (*limit)(const Call&), std::type_identity_t<PerIsa<Taken>> kernels,
                          std::vector<Knob> knobs = {}) {
  const auto can_run = [=](const Context&, const Call& call, const Knobs&) { return limit(call); };
  const auto run = [=](Context& context, const Call& call, const Knobs& values) {
    kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(call, values);
  };
  return family<Call>(std::move(name), FamilyKind::Cpu, std::move(knobs), can_run, run);
}

/// A limit for `cpu_family`.
template <class Call>
Refusal any_size(const Call& /*call*/) {
  return nullptr;
}

/// A limit for `cpu_family`, over a `Call` that has an `order()`.
template <int Limit, class Call>
Refusal order_at_most(const Call& call) {
  return call.order() <= Limit ? nullptr : "the order is above its limit";
}

/// Host code for every device: `run(context, call, knobs)` may take scratch and run other ops.
template <class Call>
FamilyOf<Call> driver(std::string name, Refusal (*limit)(const Call&, const Knobs&),
                      void (*run)(Context&, const Call&, const Knobs&), std::vector<Knob> knobs = {}) {
  const auto can_run = [=](const Context& context, const Call& call, const Knobs& values) {
    const Refusal refusal = precision_refusal(context, call.dtype());
    return refusal != nullptr ? refusal : limit(call, values);
  };
  return family<Call>(std::move(name), FamilyKind::Driver, std::move(knobs), can_run, run);
}

/// Calls `body(first, count)` over a batch. Each chunk reuses the scratch of the one before.
void for_each_chunk(Context& context, int64_t batch, int64_t size, const auto& body) {
  for (int64_t first = 0; first < batch; first += size) {
    if (context.dry() && first > 0)
      first = (batch - 1) / size * size;  // Only the last chunk can differ from the first.
    const Context::Scope scope(context);
    body(first, std::min(size, batch - first));
  }
}

/// A vendor library's routine for a `Call`. A vendor_*.cc file defines one at namespace scope, which registers it.
template <class Call>
class VendorRoutine {
 public:
  using CanRun = Refusal(const Context&, const Call&);
  using Run = void(Context&, const Call&);

  VendorRoutine(Backend backend, CanRun* can_run, Run* run) noexcept : can_run(can_run), run(run) {
    on(backend) = this;
  }

  static const VendorRoutine*& on(Backend backend) noexcept {
    static std::array<const VendorRoutine*, static_cast<std::size_t>(Backend::Emulator) + 1> routines{};
    return routines[static_cast<std::size_t>(backend)];
  }

  CanRun* can_run;
  Run* run;
};

template <class Call>
FamilyOf<Call> vendor_family() {
  const auto can_run = [](const Context& context, const Call& call, const Knobs&) -> Refusal {
    const auto* routine = VendorRoutine<Call>::on(context.device().backend());
    if (routine == nullptr) return "this build has no vendor routine for the device";
    if (context.settings().no_vendor) return "BATCHLAS_NO_VENDOR is set";
    return context.reproducible() ? "reproducible mode uses no vendor" : routine->can_run(context, call);
  };
  const auto run = [](Context& context, const Call& call, const Knobs&) {
    VendorRoutine<Call>::on(context.device().backend())->run(context, call);
  };
  FamilyOf<Call> vendor = family<Call>("vendor", FamilyKind::Vendor, {}, can_run, run);
  vendor.linked = [](Backend backend) { return VendorRoutine<Call>::on(backend) != nullptr; };
  return vendor;
}

/// Checks a public call with `bind(arguments, operands...)`, and runs the `Call` that it returns.
template <class Call, class... Parameters>
Event submit(const Op<Call>& op, const Queue& queue, const Workspace& workspace,
             Call (*bind)(runtime::Arguments&, Parameters...), const auto&... operands) {
  runtime::Arguments arguments(op.name().c_str(), queue);
  const Call call = bind(arguments, operands...);
  return Context::submit(queue, op, &call, arguments, workspace);
}

/// The workspace that `submit` needs.
template <class Call, class... Parameters>
std::size_t buffer_size(const Op<Call>& op, const Queue& queue, Call (*bind)(runtime::Arguments&, Parameters...),
                        const auto&... operands) {
  runtime::Arguments arguments(op.name().c_str(), queue);
  const Call call = bind(arguments, operands...);
  return Context::measure(queue, op, &call, arguments);
}

}  // namespace batchlas::select

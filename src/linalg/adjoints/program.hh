// A gradient as a list of steps over a batch. A rule records the steps, and the program then finds memory for their
// temporaries and runs them. On a GPU, consecutive steps on small items become one kernel.
#pragma once

#include <cstring>
#include <functional>
#include <vector>

#include "linalg/adjoints/kernel_fused.hh"
#include "linalg/function.hh"
#include "passes/run_derivatives.hh"
#include "select/op.hh"

namespace batchlas::adjoints {

using linalg::Scene;

View transposed(View x);
View conjugated(View x);
inline View adjoint(const View& x) { return conjugated(transposed(x)); }
View block(View x, int64_t row, int64_t col, int64_t rows, int64_t cols);
inline View columns(const View& x, int64_t first, int64_t count) { return block(x, 0, first, x.rows, count); }
/// As a row.
View diagonal(View x);
/// With each axis of length 1 repeated to the shape of `like`.
View spread(View x, const View& like);

/// Sums the columns of each item into one of scratch, as a tree whose shape depends only on their number.
AnyMatrix summed_columns(select::Context& context, AnyMatrix terms);

struct Product {
  float alpha = 1;
  View plus{};  ///< Of the same type.
  View into{};  ///< May be `plus`.
};

inline Weights triangle_of(Uplo uplo, float diagonal = 1) {
  return uplo == Uplo::Lower ? Weights{1, diagonal, 0} : Weights{0, diagonal, 1};
}

class Program {
 public:
  /// Gets the operands of a step, with their memory.
  using Run = std::function<void(const Scene&, std::span<const View>)>;

  Program(const Scene& scene, DType dtype, int64_t batch);

  DType dtype() const { return dtype_; }
  bool is_complex() const { return batchlas::is_complex(dtype_); }

  /// Temporaries. A matrix is row-major, as most operands are, and a `packed` one is column-major.
  View matrix(int64_t rows, int64_t cols, DType dtype = DType::None);
  View reals(int64_t rows, int64_t cols) { return matrix(rows, cols, real_type(dtype_)); }
  View packed(int64_t rows, int64_t cols, DType dtype = DType::None);
  /// `given`, or else a temporary of the shape of `like`.
  View or_like(const View& given, const View& like) { return given.given() ? given : matrix(like.rows, like.cols); }

  /// Records a call of ops. It may use only the operands that it is given.
  void op(std::initializer_list<View> operands, Run run) { record(operands, std::move(run)); }

  /// Records a step, from its fields.
  template <class Step, std::size_t Count, class... Last>
  void step(const View (&operands)[Count], const Last&... last) {
    using Made = Kind<Step, Count, Last...>;
    const Options options = options_of(last...);
    const auto run = [options](const Scene& scene, std::span<const View> found) {
      launch(scene.context, Made::make([&](int index) { return found[index]; }, options));
    };
    record(operands, run, FusedKinds::place_of<Made>, options);
  }

  /// Records the steps of `body`, which may change only the items that a real number marks. A CPU skips them if it
  /// marks none.
  void if_any(const View& marks, const std::function<void()>& body);

  /// Each of these writes to `into` if that is given, and else to a temporary. An operand that is combined entry by
  /// entry with `x` is spread to its shape.
  View product(const View& a, const View& b, const Product& options = {});
  View solve(const View& a, Triangle triangle, const View& b, const View& into = {});
  View add(const View& x, const View& y, const Terms& terms = {}, const View& into = {});
  View weighted(const View& x, Weights weights, const View& into = {}) { return add(x, {}, {1, weights}, into); }
  View copy(const View& x, const View& into = {}) { return add(x, {}, {}, into); }
  View times(const View& x, const View& y, const View& into = {}) { return scale(x, y, {}, false, into); }
  View over(const View& x, const View& y, const View& into = {}) { return scale(x, y, {}, true, into); }
  View scale(const View& x, const View& y, const View& z, bool divides, const View& into);
  View choose(const View& mask, const View& marked, const View& other, const View& into = {});
  View dots(const View& x, const View& y);
  /// The cotangent of the triangle that stands for a Hermitian matrix, from that of the matrix.
  View onto_triangle(const View& g, Uplo uplo, const View& into) {
    return add(g, adjoint(g), {1, triangle_of(uplo, 0.5F)}, into);
  }
  View fill(const View& into, float value) { return add({}, {}, {1, {value, value, value}}, into); }
  /// Makes an item's gradient NaN if its cotangent `g`, which need not be given, is not zero at `places`.
  void fail_used(const View& gradient, const View& g, const View& places = {});

  /// Says that an op takes about this much scratch for each item.
  void reserve(int64_t bytes) { reserved_ = std::max(reserved_, bytes); }

  /// Takes at most about `budget` bytes of scratch, unless one item needs more.
  void run(int64_t budget);

  /// Runs a step at once.
  template <class Step>
  static void launch(select::Context& context, const Step& step) {
    if constexpr (IsEntrywise<Step>) {
      context.step(Step::name, [&] { launch_entries(context, step); });
    } else if constexpr (IsItemPass<Step>) {
      passes::run_item_pass(context, step);
    } else {
      passes::run_pass(context, step);
    }
  }

 private:
  struct Recorded {
    Run run;
    std::size_t first_operand;
    std::size_t operands;
    int kind;  ///< Its place in `FusedKinds` if it can be fused, and else −1.
    Options options;
    std::size_t launch_end = 0;  ///< The step after the last one that is launched with it.
    std::size_t skips_to = 0;    ///< If not 0, where a CPU goes on if its operand marks no item.
  };

  struct Buffer {
    int64_t elements;  ///< Of an item.
    int64_t bytes;
    std::size_t first_use = SIZE_MAX;
    std::size_t last_use = 0;
    bool on_chip = false;
    int64_t offset = 0;  ///< Among an item's bytes, on chip or in scratch.
  };

  template <class... Last>
  static Options options_of(const Last&... last) {
    static_assert(((sizeof(Last) <= sizeof(Options)) && ...));
    Options options{};
    (std::memcpy(options.bytes, &last, sizeof(Last)), ...);
    return options;
  }

  template <class T, class Step>
  static void run_lines(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
    const Step step = *static_cast<const Step*>(closure);
    const bool by_rows = step.out.lies_by_rows();
    const int64_t lines = by_rows ? step.out.rows : step.out.cols;
    for (int64_t item = begin / lines, line = begin % lines; begin < end; ++begin) {
      if (by_rows) {
        for (Place at{line, 0, item}; at.col < step.out.cols; ++at.col) write(step.out, at, step.template entry<T>(at));
      } else {
        for (Place at{0, line, item}; at.row < step.out.rows; ++at.row) write(step.out, at, step.template entry<T>(at));
      }
      if (++line == lines) line = 0, ++item;
    }
  }

  template <class Step>
  static void launch_entries(const select::Context& context, const Step& step) {
    const EntryPass<Step> pass{step};
    const AnyMatrix lines = pass.extent();
    if (lines.empty()) return;
    if (context.device().is_gpu()) return passes::run_on_gpu(context.stream(), pass);
    if constexpr (requires { run_on_reals<simd::Isa::Baseline>(step); }) {
      constexpr std::array<void (*)(const Step&), std::size(simd::all_isas)> kernels = BATCHLAS_PER_ISA(run_on_reals);
      if (!batchlas::is_complex(lines.dtype))
        return kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(step);
    }
    auto* const body = gpu::with_scalar(lines.dtype, []<class T>(T) { return &run_lines<T, Step>; });
    simd::parallel_for({lines.batch * lines.cols, 8 + 4 * lines.rows, 0}, body, &step);
  }

  void record(std::span<const View> operands, Run run, int kind = -1, const Options& options = {});
  View temporary(int64_t rows, int64_t cols, int64_t inc, int64_t ld, int64_t elements, DType dtype);
  DType type_of(std::initializer_list<View> operands) const;
  std::span<const View> operands_of(const Recorded& step) const;

  void plan_launches();
  int lanes_for(std::size_t first) const;
  int64_t place_buffers(bool on_chip, std::size_t first, std::size_t end);
  int64_t chunk_for(int64_t item_bytes, int64_t budget) const;
  View resolved(View x) const;
  void run_chunk();
  void run_fused(std::size_t first) const;

  const Scene& scene_;
  DType dtype_;
  int64_t batch_;
  bool on_gpu_;
  int64_t fused_side_;  ///< The most rows or columns of the operands of a step that is fused.
  int64_t reserved_ = 0;
  std::vector<Recorded> steps_;
  std::vector<View> operands_;
  std::vector<Buffer> buffers_;
  // The chunk that is being run.
  char* scratch_ = nullptr;
  int64_t chunk_ = 0;
  int64_t first_item_ = 0;
};

}  // namespace batchlas::adjoints

// The backward passes on a GPU, fused and not, against those on the CPU, which the Python tests hold to references.
#include <algorithm>
#include <complex>
#include <random>

#include "batchlas/buffer.hh"
#include "linalg/adjoints/layout.hh"
#include "linalg/invocation.hh"
#include "matrix/differentiable.hh"
#include "select/sequence.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using differentiable::Case, differentiable::cases;
using Number = std::complex<double>;

/// Row-major items on the host.
struct Array {
  DType dtype = DType::None;
  std::vector<int64_t> batch{};
  int64_t rows = 0;
  int64_t cols = 0;
  std::vector<char> bytes{};

  Array() = default;
  Array(DType dtype, std::vector<int64_t> shape, int64_t rows, int64_t cols)
      : dtype(dtype), batch(std::move(shape)), rows(rows), cols(cols), bytes(items() * rows * cols * size_of(dtype)) {}

  int64_t items() const { return std::reduce(batch.begin(), batch.end(), int64_t{1}, std::multiplies()); }

  Number get(int64_t index) const {
    const auto part = [&](int64_t at) -> double {
      return real_type(dtype) == DType::F32 ? reinterpret_cast<const float*>(bytes.data())[at]
                                            : reinterpret_cast<const double*>(bytes.data())[at];
    };
    return is_complex(dtype) ? Number(part(2 * index), part(2 * index + 1)) : part(index);
  }

  /// `value(item, row, col)` gives each entry.
  Array& fill(const std::function<Number(int64_t, int64_t, int64_t)>& value) {
    const int64_t parts = is_complex(dtype) ? 2 : 1;
    for (int64_t index = 0; index < items() * rows * cols; ++index) {
      const Number entry = value(index / (rows * cols), index / cols % rows, index % cols);
      for (int64_t part = 0; part < parts; ++part) {
        const double number = part == 0 ? entry.real() : entry.imag();
        if (real_type(dtype) == DType::F32) {
          reinterpret_cast<float*>(bytes.data())[parts * index + part] = static_cast<float>(number);
        } else {
          reinterpret_cast<double*>(bytes.data())[parts * index + part] = number;
        }
      }
    }
    return *this;
  }
};

/// Its vectors come back as rows.
std::vector<Array> evaluate(Queue queue, const std::string& name, const linalg::Flags& flags,
                            const std::vector<Array>& inputs) {
  std::vector<Buffer<char>> memory;
  const auto placed = [&](const Array& x) {
    char* const data = memory.emplace_back(Buffer<char>::from_host(queue, x.bytes)).data();
    return AnyMatrix::packed(data, x.dtype, x.cols, x.rows, x.items()).transposed();
  };
  std::vector<std::vector<int64_t>> strides(inputs.size());
  std::vector<linalg::Operand> operands;
  for (const Array& x : inputs) {
    std::vector<int64_t>& own = strides[operands.size()];
    own.resize(x.batch.size());
    std::exclusive_scan(x.batch.rbegin(), x.batch.rend(), own.rbegin(), x.rows * x.cols, std::multiplies());
    operands.push_back({placed(x), x.batch, own});
  }
  const linalg::Invocation call(*linalg::functions().at(name), flags, operands);
  std::vector<Array> results;
  std::vector<AnyMatrix> outputs;
  for (const linalg::Output& output : call.outputs()) {
    const auto batch = call.batch_of(output);
    Array& result =
        results.emplace_back(output.dtype, std::vector(batch.begin(), batch.end()), output.rows, output.cols);
    std::ranges::fill(result.bytes, -1);
    outputs.push_back(placed(result));
    if (output.axes < 2) std::swap(result.rows, result.cols);
  }
  const select::Sequence::Body body = [&](select::Context& context) {
    call.run(queue, context, outputs, nullptr, linalg::Care::Failures);
  };
  select::Sequence(name.c_str(), queue, body).run({});
  for (std::size_t index = 0; index < results.size(); ++index)
    results[index].bytes = memory[inputs.size() + index].to_host();
  return results;
}

class Backward : public DeviceTest {
 protected:
  /// The second item fails, and is not used.
  void compare(const Case& each, DType dtype, int64_t m, int64_t n, const std::vector<int64_t>& of_a,
               const std::vector<int64_t>& of_b) {
    SCOPED_TRACE(testing::Message() << each.name << ' ' << to_string(dtype) << ' ' << m << 'x' << n);
    const auto noise = [&] { return Number(uniform_(engine_), uniform_(engine_)); };
    const bool shared = of_a != of_b;
    std::vector<Array> operands{Array(dtype, of_a, m, n).fill([&](int64_t item, int64_t i, int64_t j) -> Number {
      if (item == 1 && !shared) return std::nan("");
      if (item == 2 && each.singular && j == 1) return 0;
      return i == j ? 2 + 0.5 * static_cast<double>(i) : noise() / static_cast<double>(std::max(m, n));
    })};
    if (each.has_b) {
      operands.push_back(Array(dtype, of_b, m, 3).fill([&](int64_t item, int64_t, int64_t) {
        return item == 1 && of_b.size() == 1 ? std::nan("") : noise();
      }));
    }
    const Queue host(Device("cpu"));
    const std::vector<Array> outputs = evaluate(host, each.name, each.flags, operands);
    linalg::Flags flags = each.flags;
    unsigned present = each.has_b ? 3 : 1;
    flags[adjoints::wanted_flag] = present;
    operands.insert(operands.end(), outputs.begin(), outputs.end());
    present |= ((1U << outputs.size()) - 1) << adjoints::first_output;
    flags[adjoints::present_flag] = present | each.cotangents << adjoints::first_cotangent;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if ((each.cotangents >> index & 1U) == 0) continue;
      operands.emplace_back(outputs[index]).fill([&](int64_t item, int64_t, int64_t) {
        return item == 1 ? 0 : noise();
      });
    }
    const std::vector<Array> expected = evaluate(host, each.name + "_backward", flags, operands);
    const std::vector<Array> found = evaluate(queue(), each.name + "_backward", flags, operands);
    for (std::size_t index = 0; index < expected.size(); ++index) expect_alike(found[index], expected[index]);
  }

 private:
  static void expect_alike(const Array& found, const Array& expected) {
    const int64_t size = found.rows * found.cols;
    for (int64_t item = 0; item < found.items(); ++item) {
      double ours = 0;
      double theirs = 0;
      double error = 0;
      for (int64_t index = item * size; index < (item + 1) * size; ++index) {
        ours += std::abs(found.get(index));
        theirs += std::abs(expected.get(index));
        error += std::abs(found.get(index) - expected.get(index));
      }
      EXPECT_TRUE(std::isfinite(theirs) || item == 2) << "item " << item;
      EXPECT_EQ(std::isfinite(ours), std::isfinite(theirs)) << "item " << item;
      const double tolerance = real_type(found.dtype) == DType::F32 ? 1e-4 : 1e-12;
      EXPECT_FALSE(error > tolerance * theirs) << "item " << item << ": " << error << " of " << theirs;
    }
  }

  std::mt19937 engine_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is to repeat
  std::uniform_real_distribution<double> uniform_{-1, 1};
};

TEST_P(Backward, AgreesWithTheCpu) {
  for (const Case& each : cases()) {
    for (const DType dtype : {DType::F32, DType::C128}) {
      for (const int64_t n : {2, 3, 8, 16, 19}) {
        const std::vector<int64_t> batch{n == 3 ? 37 : 4};
        compare(each, dtype, n, n, batch, batch);
        if (each.any_shape && n == 8) compare(each, dtype, 11, 5, batch, batch);
        if (each.any_shape && n == 8) compare(each, dtype, 4, 9, batch, batch);
      }
    }
  }
}

TEST_P(Backward, SumsTheGradientsOfSharedOperands) {
  for (const Case& each : cases()) {
    if (!each.has_b) continue;
    compare(each, DType::C64, 4, 4, {}, {3});
    compare(each, DType::F64, 3, 3, {}, {1500});
    compare(each, DType::F64, 5, 5, {2, 1}, {1, 40});
  }
}

INSTANTIATE_TEST_SUITE_P(, Backward, testing::ValuesIn(kernel_devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
